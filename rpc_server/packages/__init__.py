"""`deps`: installs the packages of packages.yml or dependencies.yml from folders, git, tarballs and the hub."""

from rpc_server.packages.installation import install

__all__ = ["install"]
