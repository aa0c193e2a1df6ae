# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import NumpySymbol

def fft(a: Any = None, n: Any = None, axis: Any = -1, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.fft`."
def fft2(a: Any = None, s: Any = None, axes: Any = (-2, -1), norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.fft2`."
def fftfreq(n: Any, d: Any = 1.0, *, dtype: Any = None, device: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.fftfreq`: the frequencies of n samples that are `d` apart."
def fftn(a: Any = None, s: Any = None, axes: Any = None, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.fftn`."
def fftshift(x: Any = None, axes: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.fftshift`."
def hfft(a: Any = None, n: Any = None, axis: Any = -1, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.hfft`."
def ifft(a: Any = None, n: Any = None, axis: Any = -1, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.ifft`."
def ifft2(a: Any = None, s: Any = None, axes: Any = (-2, -1), norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.ifft2`."
def ifftn(a: Any = None, s: Any = None, axes: Any = None, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.ifftn`."
def ifftshift(x: Any = None, axes: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.ifftshift`."
def ihfft(a: Any = None, n: Any = None, axis: Any = -1, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.ihfft`."
def irfft(a: Any = None, n: Any = None, axis: Any = -1, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.irfft`."
def irfft2(a: Any = None, s: Any = None, axes: Any = (-2, -1), norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.irfft2`."
def irfftn(a: Any = None, s: Any = None, axes: Any = None, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.irfftn`."
def rfft(a: Any = None, n: Any = None, axis: Any = -1, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.rfft`."
def rfft2(a: Any = None, s: Any = None, axes: Any = (-2, -1), norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.rfft2`."
def rfftfreq(n: Any, d: Any = 1.0, *, dtype: Any = None, device: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.rfftfreq`: the frequencies of n samples that are `d` apart."
def rfftn(a: Any = None, s: Any = None, axes: Any = None, norm: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `fft.rfftn`."
