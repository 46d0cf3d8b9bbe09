"""Front ends, transforms and blocks that the architectures are built from."""
