"""The Python client.

with Client("http://127.0.0.1:8580") as client:
    rows = client.run_sql("select * from {{ ref('orders') }}", limit=10)["table"]["rows"]
"""

from rpc_server.client.errors import (
    ConnectionFailed,
    InternalError,
    InvalidResponse,
    Refused,
    Unauthorized,
)
from rpc_server.client.frames import to_arrow, to_pandas
from rpc_server.client.remote import Client
from rpc_server.client.task import Task
from rpc_server.errors import (
    Cancelled,
    CompilationError,
    ConfigError,
    DatabaseError,
    DependencyError,
    Error,
    InvalidParams,
    LimitExceeded,
    MethodNotFound,
    ProjectLoadError,
    TimedOut,
    UnknownTask,
)

__all__ = [
    "Cancelled",
    "Client",
    "CompilationError",
    "ConfigError",
    "ConnectionFailed",
    "DatabaseError",
    "DependencyError",
    "Error",
    "InternalError",
    "InvalidParams",
    "InvalidResponse",
    "LimitExceeded",
    "MethodNotFound",
    "ProjectLoadError",
    "Refused",
    "Task",
    "TimedOut",
    "Unauthorized",
    "UnknownTask",
    "to_arrow",
    "to_pandas",
]
