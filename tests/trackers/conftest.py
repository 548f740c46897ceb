from tests.support.sites import files, gitea, github, gitlab, jira, running_gitea  # noqa: F401
