"""The methods that can be called: `RemoteCallableTask`, one module for each family, and their list in `methods`."""
