"""The record model's compiled loops, under the rules of ``sksupclust._kernels``."""
