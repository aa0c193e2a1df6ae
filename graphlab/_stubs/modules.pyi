# Written by `make generate`.
import graphlab.training.callback as callback
import graphlab.contrib as contrib
import graphlab.errors as error
import graphlab.errors as errors
import graphlab.executor as executor
import graphlab.training.initializer as init
import graphlab.training.initializer as initializer
import graphlab.training.io as io
import graphlab.training.kvstore as kv
import graphlab.training.kvstore as kvstore
import graphlab.training.lr_scheduler as lr_scheduler
import graphlab.training.metric as metric
import graphlab.training.module as mod
import graphlab.training.model as model
import graphlab.training.module as module
import graphlab.training.monitor as mon
import graphlab.training.monitor as monitor
import graphlab.ndarray as nd
import graphlab.numpy as np
import graphlab.npx as numpy_extension
import graphlab.onnx as onnx
import graphlab.training.optimizer as optimizer
import graphlab.profiler as profiler
import graphlab.random as rnd
import graphlab.symbol as sym
import graphlab.test_utils as test_utils
import graphlab.viz as visualization
import graphlab.viz as viz

__all__ = ['callback', 'contrib', 'error', 'errors', 'executor', 'init', 'initializer', 'io', 'kv', 'kvstore', 'lr_scheduler', 'metric', 'mod', 'model', 'module', 'mon', 'monitor', 'nd', 'np', 'numpy_extension', 'onnx', 'optimizer', 'profiler', 'rnd', 'sym', 'test_utils', 'visualization', 'viz']
