# Written by `make generate`.
from typing import Any
from graphlab.ndarray.ndarray import NDArray

def AdaptiveAvgPooling2D(data: Any = None, output_size: Any = (), *, out: Any = None, name: Any = None, **options: Any) -> NDArray: 'Means over windows that give `output_size`: (height, width), one size for both, or 1 x 1.'
def BilinearResize2D(data: Any = None, like: Any = None, height: Any = 1, width: Any = 1, scale_height: Any = None, scale_width: Any = None, mode: Any = 'size', align_corners: Any = True, *, out: Any = None, name: Any = None, **options: Any) -> NDArray: 'Bilinear interpolation to a new height and width.'
def arange_like(data: Any = None, start: Any = 0, step: Any = 1, repeat: Any = 1, axis: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> NDArray: 'start, start + step and so on, in the shape of `data` or as long as one of its axes.'
