"""The commands that set up and maintain a project."""

from headrace.cli.options import Command, Option, own

COMMANDS = {
    "deps": Command(
        "deps",
        "install the project's packages",
        (
            own("--upgrade", "switch", "choose versions afresh, whatever package-lock.yml says"),
            own("--lock", "switch", "write package-lock.yml and install nothing"),
            own("--add-package", "text", "a package to add first, such as owner/package@1.2.0"),
            own("--source", "text", "where the added package comes from", "hub", "git", "local"),
        ),
    ),
    "clean": Command(
        "clean",
        "remove the folders listed in clean-targets",
        (Option("--clean-project-files-only", "switch", "refuse folders outside the project"),),
    ),
    "debug": Command(
        "debug",
        "check the project, its profile and the connection",
        (
            own("--config-dir", "switch", "print the folder of profiles.yml and stop"),
            own("--connection", "switch", "check only the profile and the connection"),
        ),
    ),
    "init": Command(
        "init",
        "start a project that builds at once",
        (own("--skip-profile-setup -s", "switch", "write no profiles.yml"),),
        ("project_name", "the name of the project and of its new folder"),
    ),
}
