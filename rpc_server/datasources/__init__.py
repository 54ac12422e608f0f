"""Outside systems that a project registers in `databases/`, and the names that a driver's author needs."""

from rpc_server.adapters.transfer import Feed, Field, Filter
from rpc_server.datasources.driver import Deployer, Driver, DriverTable, Receipt, Source

__all__ = ["Deployer", "Driver", "DriverTable", "Feed", "Field", "Filter", "Receipt", "Source"]
