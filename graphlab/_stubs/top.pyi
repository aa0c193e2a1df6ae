# Written by `make generate`.
from graphlab.frontend.attribute import AttrScope as AttrScope
from graphlab.context import Context as Context
from graphlab.ir.dims import Dim as Dim
from graphlab.errors import LinAlgError as LinAlgError
from graphlab.errors import MXNetError as MXNetError
from graphlab.errors import NonFiniteError as NonFiniteError
from graphlab.errors import ShapeError as ShapeError
from graphlab.functions.staging import as_executor as as_executor
import graphlab.frontend.attribute as attribute
import graphlab.ndarray.autograd as autograd
import graphlab.frontend.base as base
import graphlab.training.callback as callback
from graphlab.functions.control import cond as cond
import graphlab.context as context
import graphlab._stubs.contrib as contrib
from graphlab.context import cpu as cpu
from graphlab.context import cpu_pinned as cpu_pinned
from graphlab.context import current_context as current_context
from graphlab.functions.custom import custom_jvp as custom_jvp
from graphlab.functions.custom import custom_vjp as custom_vjp
from graphlab.ir.watch import debug_nans as debug_nans
import graphlab.errors as error
import graphlab.errors as errors
import graphlab.executor as executor
from graphlab.functions.control import fori_loop as fori_loop
import graphlab.training.gluon as gluon
from graphlab.context import gpu as gpu
from graphlab.functions.derivatives import grad as grad
from graphlab.functions.derivatives import hessian as hessian
from graphlab.functions.derivatives import hvp as hvp
import graphlab.training.initializer as init
import graphlab.training.initializer as initializer
import graphlab.training.io as io
from graphlab.frontend.util import is_np_array as is_np_array
from graphlab.ir.shape_mode import is_np_shape as is_np_shape
from graphlab.functions.derivatives import jacfwd as jacfwd
from graphlab.functions.derivatives import jacobian as jacobian
from graphlab.functions.derivatives import jacrev as jacrev
from graphlab.functions.staging import jit as jit
from graphlab.functions.linear import jvp as jvp
import graphlab.training.kvstore as kv
import graphlab.training.kvstore as kvstore
import graphlab.training.lr_scheduler as lr_scheduler
import graphlab.training.metric as metric
import graphlab.training.module as mod
import graphlab.training.model as model
import graphlab.training.module as module
import graphlab.training.monitor as mon
import graphlab.training.monitor as monitor
import graphlab.frontend.name as name
import graphlab.ndarray as nd
import graphlab.ndarray as ndarray
import graphlab.ndarray.numpy as np
from graphlab.ir.shape_mode import np_shape as np_shape
import graphlab.ndarray.npx as npx
import graphlab.ndarray.numpy as numpy
import graphlab.ndarray.npx as numpy_extension
import graphlab.onnx as onnx
import graphlab.ndarray.custom as operator
import graphlab.ops as ops
import graphlab.training.optimizer as optimizer
import graphlab.viz.profiler as profiler
import graphlab.ndarray.random as random
import graphlab.ndarray.random as rnd
from graphlab.functions.control import scan as scan
import graphlab.functions.scipy as scipy
from graphlab.ir.shape_mode import set_np_shape as set_np_shape
import graphlab.symbol as sym
import graphlab.symbol as symbol
import graphlab.test_utils as test_utils
import graphlab.functions.tree as tree
from graphlab.frontend.util import use_np as use_np
from graphlab.frontend.util import use_np_shape as use_np_shape
import graphlab.frontend.util as util
from graphlab.functions.derivatives import value_and_grad as value_and_grad
import graphlab.viz as visualization
import graphlab.viz as viz
from graphlab.functions.linear import vjp as vjp
from graphlab.functions.mapping import vmap as vmap
from graphlab.functions.control import while_loop as while_loop

__all__ = ['AttrScope', 'Context', 'Dim', 'LinAlgError', 'MXNetError', 'NonFiniteError', 'ShapeError', 'as_executor', 'attribute', 'autograd', 'base', 'callback', 'cond', 'context', 'contrib', 'cpu', 'cpu_pinned', 'current_context', 'custom_jvp', 'custom_vjp', 'debug_nans', 'error', 'errors', 'executor', 'fori_loop', 'gluon', 'gpu', 'grad', 'hessian', 'hvp', 'init', 'initializer', 'io', 'is_np_array', 'is_np_shape', 'jacfwd', 'jacobian', 'jacrev', 'jit', 'jvp', 'kv', 'kvstore', 'lr_scheduler', 'metric', 'mod', 'model', 'module', 'mon', 'monitor', 'name', 'nd', 'ndarray', 'np', 'np_shape', 'npx', 'numpy', 'numpy_extension', 'onnx', 'operator', 'ops', 'optimizer', 'profiler', 'random', 'rnd', 'scan', 'scipy', 'set_np_shape', 'sym', 'symbol', 'test_utils', 'tree', 'use_np', 'use_np_shape', 'util', 'value_and_grad', 'visualization', 'viz', 'vjp', 'vmap', 'while_loop']
