# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import Symbol

def AdaptiveAvgPooling2D(data: Any = None, output_size: Any = (), *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'Means over windows that give `output_size`: (height, width), one size for both, or 1 x 1.'
def BilinearResize2D(data: Any = None, like: Any = None, height: Any = 1, width: Any = 1, scale_height: Any = None, scale_width: Any = None, mode: Any = 'size', align_corners: Any = True, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'Bilinear interpolation to a new height and width.'
def arange_like(data: Any = None, start: Any = 0, step: Any = 1, repeat: Any = 1, axis: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'start, start + step and so on, in the shape of `data` or as long as one of its axes.'
