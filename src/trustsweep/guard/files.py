"""Reads a policy's file."""

import json
import re
from pathlib import Path
from typing import Any

from .errors import PolicyError

_FENCE = re.compile(rb"\A```\w*|```\s*\Z")
"""What comes along when a policy is copied from an issue or a manual."""


def controls_in(path: Path) -> list[Any]:
    try:
        data = _FENCE.sub(b"", path.read_bytes())
        policy = _yaml(data, path) if path.suffix.lower() in (".yaml", ".yml") else json.loads(data)
    except OSError as error:
        raise PolicyError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    except json.JSONDecodeError as error:
        remedy = "Mend that line: JSON has no comments, and no comma before a closing bracket."
        raise PolicyError(f"{path}:{error.lineno}: is not valid JSON: {error.msg}. {remedy}") from None
    except UnicodeDecodeError:
        raise PolicyError(f"{path}: is not UTF-8 text. Save it as that.") from None
    controls = policy.get("controls") if isinstance(policy, dict) else policy
    if not isinstance(controls, list) or not controls:
        raise PolicyError(f"{path}: has no list of `controls`. Give a policy such as `trustsweep protect` writes.")
    return controls


def _yaml(data: bytes, path: Path) -> Any:
    try:
        import yaml
    except ImportError:
        raise PolicyError(f"{path}: a policy in YAML needs PyYAML. Install it with: pip install pyyaml") from None
    try:
        return yaml.safe_load(data)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        raise PolicyError(f"{place}: is not valid YAML. Use plain spaces, and put patterns in '...'.") from None
