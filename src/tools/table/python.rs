//! Python.

use crate::diagnostics::Format;
use crate::tools::entry::{BuildDir, Job, Launcher, Packages, Recipe, Runtime, Stale, Tool};

const SOURCES: &[&str] = &["**/*.{py,pyi,ipynb}", "**/{pyproject,ruff,.ruff}.toml"];
const TYPED: &[&str] = &["**/*.{py,pyi}", "**/{pyproject.toml,py.typed}"];

const fn on_python(name: &'static str, job: Job) -> Tool {
    Tool { runtime: Some(Runtime::Python), ..Tool::new(name, job) }
}

const fn locked(lockfiles: &'static [&'static str], install: &'static str) -> Packages {
    Packages {
        manifest: "pyproject.toml",
        lockfiles,
        dir: None,
        programs: None,
        receipts: &[],
        install,
        absent: &["No module named "],
    }
}

const fn runs(start: &'static str) -> Launcher {
    Launcher { programs: &["run"], start, ..Launcher::NONE }
}

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    Tool {
        files: &["uv.lock", "uv.toml"],
        variables: &["UV_PYTHON", "UV_RESOLUTION", "UV_NO_SYNC", "UV_NO_DEV", "UV_ENV_FILE"],
        runtime: Some(Runtime::ProjectPython),
        launcher: Some(Launcher {
            programs: &["run"],
            valued: &[
                "--group", "--only-group", "--no-group", "--extra", "--package", "--with",
                "--with-requirements", "--with-editable", "--python", "-p", "--project",
                "--directory", "--env-file", "--resolution", "--index",
            ],
            ..runs("uv run")
        }),
        packages: Some(Packages { dir: Some(".venv"), ..locked(&["uv.lock"], "uv sync --locked --inexact") }),
        missing: &["Failed to spawn: {}"],
        locks: &["uv-*.lock"],
        build_dir: Some(&BuildDir::in_variables(&["UV_PROJECT_ENVIRONMENT"])),
        ..Tool::new("uv", Job::Launcher)
    },
    Tool {
        commands: &["uvx", "uv tool run", "pipx run"],
        launcher: Some(Launcher {
            programs: &[""],
            valued: &["--from", "--with", "--python", "-p", "--spec"],
            ..Launcher::NONE
        }),
        ..Tool::new("uvx", Job::Launcher)
    },
    Tool {
        files: &["poetry.lock", "poetry.toml"],
        launcher: Some(Launcher { valued: &["-C", "--directory", "-P", "--project"], ..runs("poetry run") }),
        packages: Some(locked(&["poetry.lock"], "poetry install")),
        missing: &["Command not found: {}"],
        ..on_python("poetry", Job::Launcher)
    },
    Tool {
        files: &["pdm.lock"],
        launcher: Some(runs("pdm run")),
        packages: Some(Packages { dir: Some(".venv"), ..locked(&["pdm.lock"], "pdm sync") }),
        missing: &["Command {} is not found"],
        ..on_python("pdm", Job::Launcher)
    },
    Tool {
        files: &["Pipfile*"],
        launcher: Some(runs("pipenv run")),
        packages: Some(Packages { manifest: "Pipfile", ..locked(&["Pipfile.lock"], "pipenv sync --dev") }),
        missing: &["the command {} could not be found"],
        ..on_python("pipenv", Job::Launcher)
    },
    Tool {
        commands: &["python", "pypy"],
        files: &[
            "pyproject.toml", "requirements*.txt", "constraints*.txt", ".python-version",
            "setup.cfg", "setup.py",
        ],
        // The first of these drops every `assert`.
        narrowing: &["PYTHONOPTIMIZE"],
        variables: &["PYTHONWARNINGS", "PYTHONPATH"],
        launcher: Some(Launcher { programs: &["-m"], valued: &["-W", "-X"], ..Launcher::NONE }),
        caches: &["__pycache__"],
        build_dir: Some(&BuildDir::in_variables(&["PYTHONPYCACHEPREFIX"])),
        missing: &["No module named {}"],
        observable: true,
        ..on_python("python", Job::Launcher)
    },
    Tool {
        files: &[".coveragerc"],
        launcher: Some(Launcher { valued: &["--source", "--rcfile"], ..runs("") }),
        caches: &[".coverage"],
        observable: true,
        ..on_python("coverage", Job::Launcher)
    },
    Tool {
        commands: &["tox", "nox", "hatch"],
        files: &["tox.ini"],
        narrowing: &["TOXENV", "TOX_SKIP_ENV", "NOXSESSION"],
        caches: &[".tox", ".nox"],
        ..on_python("tox", Job::Tasks)
    },
    Tool {
        reads: SOURCES,
        only_checks_with: &["--check", "--diff"],
        per_file: true,
        observable: true,
        checks: &[Recipe {
            fix: Some("black"),
            keep_out: &[
                ("--force-exclude '^/[.]claude/'", "force-exclude"),
                ("--extend-exclude '^/[.]claude/'", "extend-exclude"),
            ],
            ..Recipe::new("python", "check-format", "black --check .")
        }],
        ..on_python("black", Job::Format)
    },
    Tool {
        commands: &["ruff", "ruff check"],
        package: Some("ruff"),
        reads: SOURCES,
        files: &["ruff.toml", ".ruff.toml"],
        build_dir: Some(&BuildDir::in_variables(&["RUFF_CACHE_DIR"])),
        caches: &[".ruff_cache"],
        output: Some((Format::Ruff, "ruff")),
        // Not `per_file`: which imports are the project's own depends on what other files exist.
        observable: true,
        // A project may set `fix = true`.
        checks: &[Recipe {
            configured_by: &["ruff.toml", ".ruff.toml"],
            exclude: Some("--extend-exclude {}"),
            keep_out: &[("--extend-exclude .claude", "")],
            ..Recipe::new("python", "lint", "ruff check --no-fix .")
        }],
        ..Tool::new("ruff check", Job::Lint)
    },
    Tool {
        package: Some("ruff"),
        reads: &["**/*.{py,pyi,ipynb}"],
        caches: &[".ruff_cache"],
        only_checks_with: &["--check", "--diff"],
        output: Some((Format::RuffFormat, "ruff-format")),
        per_file: true,
        observable: true,
        checks: &[Recipe {
            fix: Some("ruff format"),
            ..Recipe::new("python", "check-format", "ruff format --check --force-exclude ${HAN_FILES}")
        }],
        ..Tool::new("ruff format", Job::Format)
    },
    Tool {
        reads: SOURCES,
        own_files: &[".isort.cfg"],
        only_checks_with: &["--check", "--check-only", "-c", "--diff"],
        observable: true,
        ..on_python("isort", Job::Format)
    },
    Tool { reads: SOURCES, files: &[".flake8"], observable: true, ..on_python("flake8", Job::Lint) },
    Tool {
        reads: SOURCES,
        files: &[".pylintrc", "pylintrc"],
        variables: &["PYLINTRC"],
        observable: true,
        ..on_python("pylint", Job::Lint)
    },
    Tool {
        reads: TYPED,
        files: &["mypy.ini", ".mypy.ini"],
        variables: &["MYPYPATH"],
        caches: &[".mypy_cache"],
        build_dir: Some(&BuildDir::in_variables(&["MYPY_CACHE_DIR"])),
        output: Some((Format::Mypy, "mypy")),
        observable: true,
        checks: &[Recipe { configured_by: &["mypy.ini", ".mypy.ini"], ..Recipe::new("python", "typecheck", "mypy") }],
        ..on_python("mypy", Job::Typecheck)
    },
    Tool {
        commands: &["pyright", "basedpyright"],
        reads: TYPED,
        files: &["pyrightconfig.json"],
        variables: &["PYRIGHT_PYTHON_FORCE_VERSION"],
        output: Some((Format::Pyright, "pyright")),
        observable: true,
        checks: &[Recipe { configured_by: &["pyrightconfig.json"], ..Recipe::new("python", "pyright", "pyright") }],
        ..on_python("pyright", Job::Typecheck)
    },
    Tool {
        reads: TYPED,
        files: &["ty.toml"],
        variables: &["TY_CONFIG_FILE"],
        output: Some((Format::Located, "ty")),
        observable: true,
        checks: &[Recipe {
            configured_by: &["ty.toml"],
            keep_out: &[("--exclude .claude", "")],
            ..Recipe::new("python", "ty", "ty check --output-format concise")
        }],
        ..on_python("ty", Job::Typecheck)
    },
    Tool {
        commands: &["pytest", "py.test"],
        files: &["pytest.ini", "pytest.toml", "conftest.py"],
        own_files: &[".pytest.ini", ".pytest.toml"],
        narrowing: &["PYTEST_ADDOPTS", "PYTHONOPTIMIZE"],
        variables: &["PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONWARNINGS", "PYTHONPATH", "DJANGO_SETTINGS_MODULE"],
        caches: &[".pytest_cache", ".testmondata"],
        stale: &[Stale::SkipsTests(&["--lf", "--last-failed", "--sw", "--stepwise", "--testmon", "--picked"])],
        output: Some((Format::Pytest, "pytest")),
        observable: true,
        // Without the flag, one module that cannot be imported keeps every test from running.
        checks: &[Recipe {
            configured_by: &["pytest.ini", "pytest.toml"],
            ..Recipe::new("python", "test", "pytest -q --continue-on-collection-errors")
        }],
        ..on_python("pytest", Job::Test)
    },
    Tool { observable: true, ..on_python("unittest", Job::Test) },
];
