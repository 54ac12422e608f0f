"""dbt_project.yml, profiles.yml, selectors.yml and the installed packages, found and rendered as dbt does it."""

from rpc_server.config.flags import severity_of
from rpc_server.config.loading import ProjectConfig, load_config
from rpc_server.config.options import Options, setting
from rpc_server.config.package import Package, QueryComment
from rpc_server.config.profile import Profile

__all__ = ["Options", "Package", "Profile", "ProjectConfig", "QueryComment", "load_config", "setting", "severity_of"]
