"""A symbol with its parameters and its optimizer."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

from graphlab.context import Context, cpu
from graphlab.errors import ArgumentError, ArgumentTypeError, MXNetError
from graphlab.formats.atomic import write_atomically
from graphlab.ndarray.create import array
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.arguments import by_name
from graphlab.symbol.executor import Arrays, Executor
from graphlab.symbol.symbol import Symbol
from graphlab.training import model
from graphlab.training._cluster import Cluster
from graphlab.training._loops import DEFAULT_INITIALIZER, DEFAULT_SETTINGS, BaseModule
from graphlab.training._replicas import Replicas, describe
from graphlab.training._steps import Stepper
from graphlab.training.initializer import InitDesc
from graphlab.training.io import DataBatch, DataDesc
from graphlab.training.kvstore import KVStore
from graphlab.training.model import _Prefix
from graphlab.training.optimizer import Optimizer, Updater, create


class Module(BaseModule):
    """Trains a symbol, or predicts with it. Call `fit`, or `bind`, `init_params` and so on.

    Args:
        data_names, label_names: the arguments that batches fill. The rest are parameters.
        context: a device, or a list of devices that share each batch.
        work_load_list: the devices' shares, in proportion. By default they are equal.
        fixed_param_names: parameters that get no gradient and no update.
        state_names: arguments that only `set_states` fills.
        group2ctxs, compression_params: ignored.
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] | None = None,
        work_load_list: Any = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        if not isinstance(symbol, Symbol):
            raise ArgumentTypeError(f"Module takes a Symbol, not {type(symbol).__name__}")
        devices = list(context) if isinstance(context, Sequence) else [context or cpu()]
        loads = [1] * len(devices) if work_load_list is None else list(work_load_list)
        if not devices or len(loads) != len(devices) or min(loads) <= 0:
            raise ArgumentError(
                f"Module needs devices and a positive load for each, not {devices} and {loads}"
            )
        self.symbol, self.logger, self._context, self._loads = symbol, logger, devices, loads
        arguments = symbol.list_arguments()
        self.data_names = _names("data_names", data_names, arguments)
        self.label_names = _names("label_names", label_names, None)
        self.output_names = symbol.list_outputs()
        self._symbol, self._data_names = symbol, self.data_names  # as subclasses know them
        self._fixed = _names("fixed_param_names", fixed_param_names, arguments)
        self._state_names = _names("state_names", state_names, arguments)
        inputs = {*self.data_names, *self.label_names, *self._state_names}
        # Scripts that only predict say label_names=None, and leave the loss head's label in.
        self._param_names = [n for n in arguments if n not in inputs and not n.endswith("_label")]
        self._binding: Replicas | None = None
        self._stepper: Stepper | None = None
        self._waiting_params: tuple[Arrays, Arrays] | None = None
        self._waiting_states: str | None = None
        self.for_training = self.inputs_need_grad = self.params_initialized = False

    @classmethod
    def load(
        cls, prefix: _Prefix, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> Self:
        """A module from a checkpoint, still to be bound. `kwargs` go to the constructor."""
        symbol, args, aux = model.load_checkpoint(prefix, epoch)
        module = cls(symbol, **kwargs)
        module._waiting_params, module.params_initialized = (args, aux), True
        module._waiting_states = _states_path(prefix, epoch) if load_optimizer_states else None
        return module

    # Binding

    @property
    def binded(self) -> bool:
        return self._binding is not None

    @property
    def data_shapes(self) -> list[DataDesc]:
        return self._typed(self._bound.data)

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        return self._typed(self._bound.labels) or None

    @property
    def _label_shapes(self) -> list[DataDesc] | None:
        """MXNet's tutorials read this before `bind`."""
        return self.label_shapes if self.binded else None

    @property
    def output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        return list(zip(self.output_names, (x.shape for x in self.get_outputs()), strict=True))

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Module | None = None,
        grad_req: Any = "write",
    ) -> None:
        """Compile for these shapes: lists of `DataDesc`, or of pairs (name, shape).

        Binding again keeps the parameters. With `shared_module`, they are that module's arrays.
        """
        if self.binded and not force_rebind:
            self.logger.warning("The module is bound already; force_rebind=True binds it again")
            return
        if inputs_need_grad and not for_training:
            raise ArgumentError("bind: inputs_need_grad needs for_training")
        arguments = self.symbol.list_arguments()
        wanted = {*self._param_names, *(self.data_names if inputs_need_grad else ())}
        wanted = wanted.difference(self._fixed) if for_training else set()
        asked = {} if isinstance(grad_req, str) else by_name("grad_req", arguments, grad_req)
        default = grad_req if isinstance(grad_req, str) else "write"
        reqs = {name: asked.get(name, default) if name in wanted else "null" for name in arguments}
        params = self.get_params() if self.params_initialized and not shared_module else None
        donor = shared_module._ready if shared_module else None
        binding = Replicas(self.symbol, self._context, self._loads, reqs, self._param_names, donor)
        binding.reshape(*self._inputs(data_shapes, label_shapes))
        if params:
            self._fill(binding, None, *params, allow_missing=False)
        self._binding, self._waiting_params = binding, None
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        if shared_module:
            self.params_initialized, self._stepper = True, shared_module._stepper

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Take other shapes, with the same parameters. `forward` does this when it must."""
        self._bound.reshape(*self._inputs(data_shapes, label_shapes))

    def install_monitor(self, mon: Any) -> None:
        """Let an `mx.monitor.Monitor` watch every value."""
        self._bound.install(mon)

    # Parameters

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Mapping[str, Any] | None = None,
        aux_params: Mapping[str, Any] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Copy the given parameters, and initialize the others.

        A dict must be complete unless `allow_missing`. Names that the symbol lacks are ignored.
        """
        if self.params_initialized and not force_init:
            warnings.warn("the parameters are set already: use force_init=True", stacklevel=2)
            return
        self._fill(self._bound, initializer, arg_params, aux_params, allow_missing)
        self.params_initialized = True
        if self._stepper:
            self._stepper.is_shared = False

    def set_params(
        self,
        arg_params: Mapping[str, Any] | None,
        aux_params: Mapping[str, Any] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy in parameters. With `allow_missing`, an unknown name needs `allow_extra`."""
        args, aux = arg_params or {}, aux_params or {}
        if allow_missing and not allow_extra:
            _names("set_params", [*args, *aux], self.symbol.list_inputs())
        self.init_params(None, args, aux, allow_missing, force_init)

    def get_params(self) -> tuple[Arrays, Arrays]:
        """Copies of the parameters and of the auxiliary states, on the CPU."""
        groups = self._waiting_params or self._params(self._ready.execs[0])
        args, aux = ({name: x.copyto(cpu()) for name, x in group.items()} for group in groups)
        return args, aux

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The arrays of `state_names`."""
        return self._gathered("arg_dict", self._state_names, merge_multi_context)

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Fill the arrays of `state_names` from a list of arrays, or with one value."""
        if (states is None) == (value is None):
            raise ArgumentError("set_states takes either states or value")
        given = [value] * len(self._state_names) if states is None else states
        for name, state in zip(self._state_names, given, strict=True):
            self._ready.spread(name, state)

    # Steps

    @property
    def optimizer_initialized(self) -> bool:
        return self._stepper is not None

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_SETTINGS,
        force_init: bool = False,
    ) -> None:
        """Choose the optimizer. Given by name, its `rescale_grad` defaults to 1 / batch size.

        With a distributed `kvstore`, that is the size of all ranks' batches together, and every
        rank takes the parameters of rank 0.
        """
        if self._stepper and not force_init:
            self.logger.warning("The module has an optimizer; force_init=True replaces it")
            return
        store = kvstore if isinstance(kvstore, KVStore) else KVStore(kvstore or "local")
        own = {"batch size": array([self._bound.batch_size], cpu(), "int64")}
        (size,) = store._cluster.sum("calls init_optimizer", own).values()
        names: dict[Any, str] = dict(enumerate(self._param_names))
        if isinstance(optimizer, str):
            defaults = {"rescale_grad": 1 / size.item(), "param_idx2name": names}
            optimizer = create(
                optimizer, **{"sym": self.symbol, **defaults, **dict(optimizer_params)}
            )
        stepper = Stepper(Updater(optimizer), store._cluster, self._param_names)
        optimizer.idx2name = optimizer.idx2name or names
        if self._waiting_states:
            stepper.updater._load(self._waiting_states)
        if self.params_initialized:
            stepper.share(self._bound)
        self._stepper, self._waiting_states = stepper, None

    def borrow_optimizer(self, shared_module: Module) -> None:
        """Use another module's optimizer, with its states."""
        self._stepper = shared_module._stepping

    def prepare(self, data_batch: DataBatch, sparse_row_id_fn: Any = None) -> None:
        """Nothing: only sparse parameters need preparing."""

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        """Compute the outputs for a batch of any size. `is_train` defaults to `for_training`."""
        self._require_params()
        if not isinstance(getattr(data_batch, "data", None), list | tuple):
            raise ArgumentTypeError("forward takes a batch, as in mx.io.DataBatch([x], [label])")
        is_train = self.for_training if is_train is None else is_train
        if is_train and self._stepper:
            self._stepper.share(self._bound)
        self._bound.forward(data_batch.data, getattr(data_batch, "label", None), is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients for the last `forward`."""
        self._require_training("backward")
        self._ready.backward(out_grads)

    def update(self) -> None:
        """Take one step of the optimizer, with the gradients of the last `backward`."""
        self._require_training("update")
        replicas = self._ready
        self._stepping.step(replicas)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs, which the next `forward` overwrites."""
        outputs = zip(*(executor.outputs for executor in self._bound.working), strict=True)
        return [self._bound.merged(x) if merge_multi_context else list(x) for x in outputs]

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, which the next `backward` overwrites."""
        if not self.inputs_need_grad:
            raise MXNetError("get_input_grads needs bind(..., inputs_need_grad=True)")
        return self._gathered("grad_dict", self.data_names, merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Count the last outputs against these labels."""
        if pre_sliced:
            labels = [self._bound.merged(parts) for parts in zip(*labels, strict=True)]
        self._measure(eval_metric, labels, self.get_outputs())

    # Files

    def save_checkpoint(
        self,
        prefix: _Prefix,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """Write PREFIX-symbol.json, PREFIX-EEEE.params and, if asked, PREFIX-EEEE.states."""
        # If the states are refused, old ones must not be left beside new parameters.
        states = self._updater.get_states() if save_optimizer_states else None
        model.save_checkpoint(prefix, epoch, self.symbol, *self.get_params())
        if states is not None:
            write_atomically(_states_path(prefix, epoch), states)

    def save_params(self, fname: _Prefix) -> None:
        """Write a checkpoint's .params file."""
        model._save_params(fname, *self.get_params())

    def load_params(self, fname: _Prefix) -> None:
        """Read a checkpoint's .params file."""
        self.set_params(*model._split_params(fname))

    def save_optimizer_states(self, fname: _Prefix) -> None:
        """Write the optimizer's states and its counts of updates, which MXNet cannot read."""
        write_atomically(fname, self._updater.get_states())

    def load_optimizer_states(self, fname: _Prefix) -> None:
        """Read what `save_optimizer_states` wrote. This runs no code from the file."""
        self._updater._load(fname)

    @property
    def _bound(self) -> Replicas:
        if self._binding is None:
            raise MXNetError("the module is not bound: call bind first")
        return self._binding

    _exec_group = _bound  # the name under which scripts reach for gradients

    @property
    def _ready(self) -> Replicas:
        self._require_params()
        return self._bound

    @property
    def _stepping(self) -> Stepper:
        if self._stepper is None:
            raise MXNetError("the module has no optimizer: call init_optimizer first")
        return self._stepper

    @property
    def _arg_params(self) -> Arrays:
        return self.get_params()[0]

    @property
    def _aux_params(self) -> Arrays:
        return self.get_params()[1]

    @property
    def _updater(self) -> Updater:
        return self._stepping.updater

    @property
    def _cluster(self) -> Cluster:
        return self._stepping.cluster

    @property
    def _optimizer(self) -> Optimizer:
        """Scripts reach for this to change the learning rate, as MXNet has no public way."""
        return self._updater.optimizer

    def _require_params(self) -> None:
        if self._bound and not self.params_initialized:
            raise MXNetError("the module has no parameters: call init_params or set_params first")

    def _require_training(self, action: str) -> None:
        if self._bound and not self.for_training:
            raise MXNetError(f"{action} needs bind(..., for_training=True)")

    def _inputs(self, data_shapes: Any, label_shapes: Any) -> tuple[list[DataDesc], list[DataDesc]]:
        data, labels = describe(data_shapes), describe(label_shapes)
        if sorted(names := [desc.name for desc in data]) != sorted(self.data_names):
            raise ArgumentError(f"the data are called {names}, but data_names is {self.data_names}")
        names, known = [desc.name for desc in labels], {*self.data_names, *self._param_names}
        needed = set(self.symbol.list_arguments()).difference(known, self._state_names)
        if names and not (needed.issubset(names) and known.isdisjoint(names)):
            raise ArgumentError(
                f"the labels are called {names}, but the module takes {sorted(needed)}: "
                "match the Module's label_names with the iterator's label_name"
            )
        return data, labels

    def _gathered(self, kind: str, names: Sequence[str], merge: bool) -> list[Any]:
        parts = {name: [getattr(x, kind)[name] for x in self._ready.working] for name in names}
        return [self._bound.merged(x, name) if merge else x for name, x in parts.items()]

    def _typed(self, descs: list[DataDesc]) -> list[DataDesc]:
        dtypes = {name: x.dtype for name, x in self._bound.execs[0].arg_dict.items()}
        return [DataDesc(x.name, x.shape, dtypes.get(x.name, x.dtype), x.layout) for x in descs]

    def _params(self, executor: Executor) -> tuple[Arrays, Arrays]:
        return {name: executor.arg_dict[name] for name in self._param_names}, executor.aux_dict

    def _fill(
        self,
        replicas: Replicas,
        initializer: Any,
        args: Mapping[str, Any] | None,
        aux: Mapping[str, Any] | None,
        allow_missing: bool,
    ) -> None:
        attrs, copied, executor = self.symbol.attr_dict(), [], replicas.execs[0]
        for given, arrays in zip((args, aux), self._params(executor), strict=True):
            missing = sorted(name for name in arrays if name not in (given or {}))
            if missing and not allow_missing and (given is not None or initializer is None):
                listed = ", ".join(map(repr, missing[:20]))
                raise ArgumentError(f"there is no value for {listed}, and allow_missing is false")
            for name in missing if initializer is not None else ():
                initializer(InitDesc(name, attrs.get(name)), arrays[name])
            copied.append({name: x for name, x in (given or {}).items() if name in arrays})
        executor.copy_params_from(copied[0], copied[1])
        replicas.copy_from_first()

    def _measure(self, eval_metric: Any, labels: Any, outputs: list[NDArray]) -> None:
        labels = [labels] if isinstance(labels, NDArray) else list(labels or ())
        names = [desc.name for desc in self._bound.labels] or self.label_names
        names = names if len(names) == len(labels) else [f"label{i}" for i in range(len(labels))]
        eval_metric.update_dict(
            dict(zip(names, labels, strict=True)),
            dict(zip(self.output_names, outputs, strict=True)),
        )


def _names(role: str, names: Sequence[str] | None, known: Sequence[str] | None) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names or ())
    if known is not None and (unknown := [name for name in listed if name not in known]):
        choices = ", ".join(known[:20])
        raise ArgumentError(f"{role}: the symbol has no {unknown[0]!r}; it has {choices}")
    return listed


def _states_path(prefix: _Prefix, epoch: int) -> str:
    return f"{prefix}-{int(epoch):04}.states"
