"""Prefect's settings. It reads them, and starts its analytics, when it is imported."""

import os

from trustsweep.registry.home import home

REPORTS_URL = "TRUSTSWEEP_REPORTS_URL"
"""The variable that says where a proxy offers the server's PDFs."""
BESIDE_UI = "TRUSTSWEEP_REVIEW_BESIDE_UI"
"""The variable that tells a flow that Prefect's UI and the review pages are on one server."""

_NO_CALLS_HOME = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}


def configure_prefect() -> None:
    """Sets Prefect's settings, which child processes inherit. Call it before importing Prefect."""
    # Prefect's own temporary server would have no password.
    own = {"PREFECT_HOME": str(home() / "prefect"), "PREFECT_SERVER_EPHEMERAL_ENABLED": "false"}
    for name, value in (_NO_CALLS_HOME | own).items():
        os.environ.setdefault(name, value)


def silence_prefect() -> None:
    """Keeps Prefect's log off the console, but not out of the UI. Call it before importing Prefect."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


def server_environment(origin: str, password: str) -> dict[str, str]:
    """The environment for a server that only its own UI and holders of the password can use."""
    state = home() / "prefect"
    return {
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state / "ui"),  # else it writes into site-packages
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",  # sweeps use no blocks, and it takes seconds
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",  # one by one, it is most of a sweep's load
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        **os.environ,
        **_NO_CALLS_HOME,
        "PREFECT_HOME": str(state),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED": "true",
    }
