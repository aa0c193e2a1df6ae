"""Elementary and special functions on whole vectors, for float32 and float64.

Each reduces its argument to a short interval, where a polynomial is exact to the last place.
They are accurate to a few units in the last place, and follow IEEE 754 on inf, NaN and subnormals.
Where a function branches to spare ordinary vectors the rare cases, both arms give an ordinary lane
the same bits, so a value that is computed twice equals itself.
"""
