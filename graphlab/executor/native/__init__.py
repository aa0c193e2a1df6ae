"""The native back end. It prints the loop language for LLVM, and names no op."""
