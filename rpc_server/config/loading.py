"""Puts the project's configuration together, in dbt's order: profile, target, project, packages."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rpc_server.config import credentials
from rpc_server.config.dependencies import installed_folders
from rpc_server.config.document import ConfigFile, ConfigReader
from rpc_server.config.dotenv import read_dotenv
from rpc_server.config.flags import read_flags
from rpc_server.config.options import Options, setting
from rpc_server.config.package import Package, ProjectYaml, QueryComment
from rpc_server.config.profile import Profile, credential_names, find_profiles, render_profile
from rpc_server.config.rendering import ConfigRenderer, read_public_variable, read_variable
from rpc_server.config.selectors import read_selectors
from rpc_server.errors import CompilationError, ConfigError
from rpc_server.redaction import Secrets
from rpc_server.templating import Engine

# Gives the adapter's fields of `target`, from the profile and the project's folder.
Describe = Callable[[Profile, Path], dict[str, Any]]


@dataclass(frozen=True, eq=False)
class ProjectConfig:
    """All that the configuration files and the command line say about a project."""

    root: Package
    # The root project first.
    packages: dict[str, Package]
    profile: Profile
    # What templates see as `target`. It never holds a credential.
    target: dict[str, Any]
    # Without those that the profile reads a credential from.
    cli_vars: dict[str, Any]
    target_path: Path
    packages_path: Path
    profiles_dir: Path
    # A flag that is absent is false.
    flags: dict[str, Any]
    dispatch: dict[str, list[str]]
    query_comment: QueryComment
    selectors: dict[str, dict[str, Any]]
    # The names in catalogs.yml.
    catalogs: tuple[str, ...]
    # Every file that loading read or looked for.
    files: tuple[Path, ...]
    # The vars that configuration files asked for. Others can change with no new load: `replace(cli_vars=...)`.
    vars_read: frozenset[str]
    # With the variables that `.env` adds, which `dotenv` holds by themselves.
    environ: Mapping[str, str] = field(repr=False)
    dotenv: Mapping[str, str] = field(repr=False)
    secrets: Secrets = field(repr=False)
    # On a confined server, the only environment variables that templates may read. The loader fills it in.
    readable_variables: set[str] | None = field(default=None, repr=False)
    _vars: dict[str, Mapping[str, Any]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes with any rendered value and the lines that errors name, but not with `cli_vars`."""
        texts = [package.document.text for package in self.packages.values()]
        values = (self.packages, self.profile.fingerprint, self.target, self.target_path, self.packages_path)
        settings = (self.flags, self.dispatch, self.query_comment, self.selectors, self.catalogs, self.dotenv)
        return hashlib.sha256(repr((texts, values, settings)).encode()).hexdigest()

    def vars_for(self, package_name: str) -> Mapping[str, Any]:
        """Return a package's vars, unrendered.

        The command line beats the root project, which beats the package; scoped beats global.
        """
        if package_name not in self._vars:
            merged: dict[str, Any] = {}
            for package in (self.packages.get(package_name, self.root), self.root):
                merged |= package.vars
                if isinstance(scoped := package.vars.get(package_name), dict):
                    merged |= scoped
            self._vars[package_name] = merged | self.cli_vars
        return self._vars[package_name]

    def metadata_envs(self) -> dict[str, str]:
        """Return the variables that a user sets to label artifacts, without their prefix."""
        prefix = "DBT_ENV_CUSTOM_ENV_"
        return {
            name.removeprefix(prefix): value
            for name, value in self.environ.items()
            if name.startswith(prefix) and not self.secrets.hides(name)
        }

    def env_var(self, name: str, default: Any = None) -> str:
        if self.readable_variables is not None and name not in self.readable_variables:
            raise CompilationError(
                f"The project does not read the environment variable '{name}', so a shared server does not either."
            )
        return read_public_variable(self.environ, self.secrets, name, default)


def load_config(
    options: Options, engine: Engine, secrets: Secrets, environ: Mapping[str, str], describe: Describe | None = None
) -> ProjectConfig:
    """Read, render and check the profile, the project and its packages. Raise ConfigError if one is wrong."""
    reader = ConfigReader(root := options.find_project_dir(environ))
    dotenv = read_dotenv(reader, options.working_dir, environ)
    environ = {**dotenv, **environ}
    credentials.register_environment(environ, secrets)
    private = ConfigRenderer(engine, options.vars, partial(read_variable, environ))
    project = ProjectYaml(reader, root, private)
    profiles, profile = _load_profile(options, project, reader, secrets, environ)
    profile = replace(profile, confined=options.confined and not profile.allows_external_access)
    target = _target(profile, describe(profile, root) if describe else {}, private, environ)

    hidden = credential_names(profiles, "var", options.vars, private)
    cli_vars = {name: value for name, value in options.vars.items() if name not in hidden}
    env_var = partial(read_public_variable, environ, secrets)
    project.read_vars_file()
    project.renderer = renderer = ConfigRenderer(engine, project.file_vars | cli_vars, env_var, target)
    flags = read_flags(project, profiles.data, reader, environ)
    packages_path = project.packages_path()
    # dbt renders the project files of packages without the command line's vars.
    for_packages = ConfigRenderer(engine, {}, env_var, target)
    installed = [ProjectYaml(reader, folder, for_packages) for folder in installed_folders(reader, packages_path)]
    packages = _load_packages([project, *installed], check_version=flags["version_check"])
    return ProjectConfig(
        root=next(iter(packages.values())),
        packages=packages,
        profile=profile,
        target=target,
        cli_vars=cli_vars,
        target_path=find_target_path(options, environ, project),
        packages_path=packages_path,
        profiles_dir=(root / profiles.shown_as).parent,
        flags=flags,
        dispatch=project.dispatch(),
        query_comment=project.query_comment(),
        selectors=read_selectors(reader.document(root / "selectors.yml"), renderer),
        catalogs=_catalog_names(reader.document(root / "catalogs.yml")),
        files=tuple(reader.files),
        vars_read=frozenset(private.reads["var"] + renderer.reads["var"]),
        environ=environ,
        dotenv=dotenv,
        secrets=secrets,
        readable_variables=set() if options.confined else None,
    )


def read_project_file(options: Options, environ: Mapping[str, str]) -> ProjectYaml:
    """Return the root project's file, for commands that need no profile and no installed packages."""
    reader = ConfigReader(root := options.find_project_dir(environ))
    env_var = partial(read_variable, options.environment(environ))
    project = ProjectYaml(reader, root, ConfigRenderer(Engine(), options.vars, env_var))
    project.read_vars_file()
    project.renderer = ConfigRenderer(Engine(), {**project.file_vars, **options.vars}, env_var)
    return project


def find_target_path(options: Options, environ: Mapping[str, str], project: ProjectYaml | None = None) -> Path:
    """Return the folder of compiled SQL and artifacts."""
    if project is None:
        project, environ = read_project_file(options, environ), options.environment(environ)
    named = options.target_path or setting(environ, "TARGET_PATH") or project.get("target-path", str, "target")
    return project.root / named


def _load_profile(
    options: Options, project: ProjectYaml, reader: ConfigReader, secrets: Secrets, environ: Mapping[str, str]
) -> tuple[ConfigFile, Profile]:
    name = options.profile or setting(environ, "PROFILE") or project.get("profile", str)
    if not name:
        raise project.document.error("No profile is named. Add `profile: NAME` to this file, or pass --profile.")
    profiles = find_profiles(reader, options.profile_files(environ, project.root), name)
    for variable in credential_names(profiles, "env_var", environ, project.renderer):
        secrets.hide_variable(variable)
    target = options.target or setting(environ, "TARGET")
    return profiles, render_profile(profiles, name, target, options.threads, project.renderer, secrets)


def _target(
    profile: Profile, fields: dict[str, Any], private: ConfigRenderer, environ: Mapping[str, str]
) -> dict[str, Any]:
    return credentials.scrub(fields, private.reads["env_var"], environ) | {
        "type": profile.type,
        "threads": profile.threads,
        "name": profile.target_name,
        "target_name": profile.target_name,
        "profile_name": profile.name,
    }


def _catalog_names(document: ConfigFile | None) -> tuple[str, ...]:
    entries = document.data.get("catalogs") if document else None
    return (
        tuple(str(each.get("name")) for each in entries if isinstance(each, dict)) if isinstance(entries, list) else ()
    )


def _load_packages(files: list[ProjectYaml], *, check_version: bool) -> dict[str, Package]:
    quoting = files[0].quoting()
    packages: dict[str, Package] = {}
    for file in files:
        if check_version:
            file.check_dbt_version()
        package = file.package(quoting)
        if package.name in packages or package.name == "dbt":
            raise _name_clash(file, package.name)
        packages[package.name] = package
    return packages


def _name_clash(file: ProjectYaml, name: str) -> ConfigError:
    return file.document.error(f"Found more than one package with the name '{name}'. Names must be unique.", "name")
