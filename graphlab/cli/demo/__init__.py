"""`graphlab demo`: a Gaussian process fitted to the Mauna Loa CO2 series."""
