"""Fit the model to the earlier years, and test it on the later ones."""

import statistics
import time
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

import graphlab as mx
from graphlab.cli.demo.model import HYPERPARAMETERS, build
from graphlab.cli.demo.picture import draw_forecast
from graphlab.symbol.executor import Executor

FIRST_UNSEEN_YEAR = 1997
MAX_ITERATIONS = 100

Array = np.ndarray[Any, Any]


def load_series() -> tuple[Array, Array]:
    """The middle of each month in years, and its CO2 in ppm, as columns."""
    with (resources.files(__package__) / "co2.csv").open(encoding="utf-8") as file:
        year, month, ppm = np.loadtxt(file, delimiter=",", comments=["#", "year"], unpack=True)
    return (year + (month - 0.5) / 12)[:, None], ppm[:, None]


def fit(executor: Executor) -> list[float]:
    """Leave the best hyperparameters in the executor, and give the seconds of each step."""
    seconds = []

    def objective(logs: Array) -> tuple[float, Array]:
        start = time.perf_counter()
        (loss,) = executor.forward(True, **dict(zip(HYPERPARAMETERS, logs[:, None], strict=True)))
        executor.backward()
        seconds.append(time.perf_counter() - start)
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        return loss.item(), np.ravel([np.asarray(executor.grad_dict[n]) for n in HYPERPARAMETERS])

    def advance(xk: Array) -> None:
        progress.update()

    start = np.log([value for value, _ in HYPERPARAMETERS.values()])
    # Within these bounds the covariance stays positive definite in float64.
    bounds = [(log - 4, log + 3) for log in start]
    with tqdm(desc="L-BFGS", total=MAX_ITERATIONS) as progress:
        best = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=advance,
            options={"maxiter": MAX_ITERATIONS},
        )
        objective(best.x)
        progress.total = progress.n
    return seconds


def main(folder: Path) -> None:
    """Print the shapes, the costs, the fit and its error, and draw into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    times, ppm = load_series()
    seen = times[:, 0] < FIRST_UNSEEN_YEAR
    level, (loss, forecast) = ppm[seen].mean(), build()
    print("A Gaussian process for CO2 at Mauna Loa (data: Keeling and Whorf, Scripps, via CDIAC)")

    print("\nShapes, with N observed and M future months left symbolic")
    both = mx.sym.Group([loss, forecast])
    arguments, outputs, _ = both.infer_shape()
    names = both.list_arguments() + both.list_outputs()
    for name, shape in zip(names, arguments + outputs, strict=True):
        print(f"  {name:15}{shape}")

    cost = loss.cost(is_train=True)
    print(f"\nCost of a training step\n  {'flops':15}{cost.flops}")
    print(f"  {'peak bytes':15}{cost.peak_bytes}")
    print(f"  {'largest N':15}{cost.largest('N', '8GiB'):,} in 8 GiB")

    requests = dict.fromkeys(HYPERPARAMETERS, "write")
    executor = loss.simple_bind(mx.cpu(), grad_req=requests, N=seen.sum())
    executor.copy_params_from({"t": times[seen], "y": ppm[seen] - level})
    print(f"\nMemory plan for N = {seen.sum()}, forward and backward\n  {executor.memory_plan}\n")
    seconds = fit(executor)

    print(f"\nFitted hyperparameters (log likelihood {-executor.outputs[0].item():.2f})")
    for name, (_, unit) in HYPERPARAMETERS.items():
        print(f"  {name:15}{np.exp(executor.arg_dict[name].item()):8.3f} {unit}".rstrip())

    arrays = {"future": mx.nd.array(times[~seen], dtype="float64"), **executor.arg_dict}
    mean, deviation = (out.asnumpy() for out in forecast.eval(mx.cpu(), **arrays))
    errors = level + mean - ppm[~seen]
    print(f"\nForecast of {errors.size} unseen months, {FIRST_UNSEEN_YEAR} to {int(times.max())}")
    print(f"  root mean square error {np.sqrt(np.mean(errors**2)):.2f} ppm")
    print(f"  {np.mean(np.abs(errors) < 1.96 * deviation):.0%} of them within the 95% interval")
    step = f"{1e3 * statistics.median(seconds):.1f} ms"
    print(f"\nTime per step: {step} (median of {len(seconds)}, {executor.backend} back end)")

    page, picture = folder / "graph.html", folder / "forecast.png"
    mx.viz.export(executor, page, view="written")
    print(f"\nThe graph, its gradient and its memory: {page}")
    if find_spec("matplotlib"):
        draw_forecast(picture, times[:, 0], ppm[:, 0], seen, level + mean[:, 0], deviation[:, 0])
        print(f"The forecast: {picture}")
    else:
        print("The forecast was not drawn: that needs matplotlib, from graphlab's extra 'plot'")
