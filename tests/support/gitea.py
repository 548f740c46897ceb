"""A real Gitea that the tests start themselves."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.mock_api import TOKEN_ENV
from tests.support.ports import free_port

INSTALLED = Path(__file__).parents[2] / ".tools/gitea/bin"
NOBODY = 65534
SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2
[service]
DISABLE_REGISTRATION = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[git.config]
core.hooksPath = {folder}/hooks
"""
# Each of Gitea's git hooks starts the whole program again. Only this one matters where no branch is protected.
POST_RECEIVE = '#!/bin/sh\nexec "{program}" hook --config "{settings}" post-receive\n'


@contextmanager
def gitea_server():
    """Yields its URL, and a token for each of the users `sweep` and `ada`."""
    path = f"{INSTALLED}{os.pathsep}{os.environ['PATH']}"
    program = shutil.which("gitea", path=path) or pytest.fail(
        "Install Gitea to run the heavy tests: micromamba create -y -p .tools/gitea -c conda-forge gitea"
    )
    port = free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = Path(folder, "custom/conf/app.ini")
        settings.parent.mkdir(parents=True)
        settings.write_text(SETTINGS.format(port=port, folder=folder))
        hook = Path(folder, "hooks/post-receive")
        hook.parent.mkdir()
        hook.write_text(POST_RECEIVE.format(program=program, settings=settings))
        hook.chmod(0o755)
        options = {"cwd": folder, "env": {"PATH": path, "HOME": folder, "USER": "nobody", "GITEA_WORK_DIR": folder}}
        if os.geteuid() == 0:  # it refuses to run as root
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            for each in (folder, *Path(folder).rglob("*")):
                os.chown(each, NOBODY, NOBODY)

        def run(arguments):
            return subprocess.run([program, *arguments.split()], check=True, capture_output=True, text=True, **options)

        run("migrate")
        tokens = {}
        for user in ("sweep", "ada"):
            account = f"--username {user} --password test-Pass-123 --email {user}@example.test"
            run(f"admin user create {account} --must-change-password=false")
            tokens[user] = run(f"admin user generate-access-token --username {user} --scopes all --raw").stdout.split()[
                -1
            ]
        server = subprocess.Popen([program, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        try:
            _wait_for(f"http://127.0.0.1:{port}/api/healthz", server)
            yield f"http://127.0.0.1:{port}", tokens
        finally:
            server.kill()
            server.wait()


def _wait_for(url, server):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(url).is_success:
                return
        time.sleep(0.2)
    pytest.fail("Gitea did not start.")


class GiteaRepository:
    """A new repository, and what a person does and sees in it."""

    def __init__(self, url, tokens):
        self.url, self.token, self.tokens = url, tokens["sweep"], tokens
        self.project = f"sweep/r{uuid.uuid4().hex[:10]}"
        self.client = httpx.Client(
            base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {self.token}"}, timeout=60
        )
        self.client.post("user/repos", json={"name": self.project[6:], "private": True, "default_branch": "main"})

    def call(self, method, path="", **fields):
        response = self.client.request(method, f"repos/{self.project}{path}", json=fields or None).raise_for_status()
        return response.json() if response.content else None

    @property
    def settings(self):
        return {"kind": "gitea", "url": self.url, "project": self.project, "token_env": TOKEN_ENV}

    private = property(fset=lambda self, private: self.call("PATCH", private=private))

    def admit(self, user, permission="write"):
        self.call("PUT", f"/collaborators/{user}", permission=permission)

    def open_issue(self, title="By a person"):
        return self.call("POST", "/issues", title=title)["number"]

    def close(self, number, reason="completed"):
        if reason == "not_planned":
            self.label(number, "Reviewed/Won't Fix")
        self.call("PATCH", f"/issues/{number}", state="closed")

    def reopen(self, number):
        self.call("PATCH", f"/issues/{number}", state="open")

    def label(self, number, name):
        known = [each for each in self.call("GET", "/labels") if each["name"] == name]
        label = known[0] if known else self.call("POST", "/labels", name=name, color="#cccccc")
        self.call("POST", f"/issues/{number}/labels", labels=[label["id"]])

    def append_to_body(self, number, text):
        self.call("PATCH", f"/issues/{number}", body=f"{self.body(number)}\n\n{text}")

    def delete(self, number):
        self.call("DELETE", f"/issues/{number}")

    def mark_duplicate(self, number, original):
        self.call("POST", f"/issues/{number}/comments", body=f"Duplicate of #{original}")
        self.close(number)

    def commit(self, path, content):
        self.call("POST", f"/contents/{path}", content=b64encode(content).decode(), message="Add the prompt")

    def end_pull(self, merged):
        number = self.pulls[-1]["number"]
        if not merged:
            return self.call("PATCH", f"/pulls/{number}", state="closed")
        self.call("PATCH", f"/pulls/{number}", title="Ready")
        for _ in range(100):  # it answers 405 until it has checked for conflicts
            if self.client.post(f"repos/{self.project}/pulls/{number}/merge", json={"Do": "merge"}).is_success:
                return None
            time.sleep(0.2)
        return pytest.fail("Gitea did not merge.")

    @property
    def pulls(self):
        return self.call("GET", "/pulls?state=all")[::-1]

    @property
    def branches(self):
        return {each["name"]: self._files(each["name"]) for each in self.call("GET", "/branches")}

    def _files(self, branch):
        commit = self.call("GET", f"/branches/{branch}")["commit"]["id"]
        paths = [
            each["path"]
            for each in self.call("GET", f"/git/trees/{commit}?recursive=1")["tree"]
            if each["type"] == "blob"
        ]
        return {path: self.client.get(f"repos/{self.project}/raw/{path}?ref={commit}").content for path in paths}

    def number(self, ref):
        return int(ref.rpartition("/")[2])

    def numbers(self):
        return sorted(each["number"] for each in self.call("GET", "/issues?state=all&type=issues&limit=50"))

    def is_open(self, number):
        return self.call("GET", f"/issues/{number}")["state"] == "open"

    def body(self, number):
        return self.call("GET", f"/issues/{number}")["body"]

    def said(self, number):
        return [each["body"] for each in self.call("GET", f"/issues/{number}/comments")]
