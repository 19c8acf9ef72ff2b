"""From a workspace to a linked manifest, parsing only what the cache cannot answer."""

import os

from headrace.builtin import built_ins
from headrace.context.macros import MacroTable, Written
from headrace.context.runtime import Runtime
from headrace.core.errors import ProjectError
from headrace.parse.cache import Cache
from headrace.parse.inputs import Inputs
from headrace.parse.link import link
from headrace.parse.matching import match_patches
from headrace.parse.stage import UNRENDERED, Parsed, Stage
from headrace.project.discovery import File, discover
from headrace.project.project import FILE
from headrace.project.workspace import Workspace


class Loader:
    def __init__(self, workspace: Workspace) -> None:
        self.invocation = workspace.invocation
        self.runtime = Runtime(
            workspace, MacroTable(workspace, lambda: built_ins(workspace.dialect))
        )
        usual = os.path.join(workspace.root.root, workspace.root.settings.target_path)
        self.cache = Cache(workspace.target_folder, self.invocation.flags.partial_parse, usual)
        workspace.templates.code = self.cache.code
        self._inputs = Inputs(self.runtime)

    def load(self, connects: bool = False) -> Runtime:
        """Each stage's files may read what the stages before it defined.

        `connects` says that the caller is about to use the warehouse.
        """
        if given := self.invocation.manifest:
            from headrace.parse.reuse import adopt

            with self.invocation.building_to_last():
                if connects:
                    self.runtime.start_opening()
                cause = adopt(self._inputs, given)
            if not cause:
                return self.runtime
            self.invocation.info(f"Parsing again in place of the given manifest: {cause}.")
        files: list[File] = []
        for project in self.runtime.workspace.projects.values():
            files += discover(project)
            if project.hooks("on-run-start") or project.hooks("on-run-end"):
                path = f"{project.root}/{FILE}"
                files.append(File(project.name, "hooks", FILE, FILE, project.prefix + FILE, path))
        stage = Stage(self.cache, self._inputs)
        plain_files = stage.run([file for file in files if file.kind in UNRENDERED])
        self._define(plain_files)
        root, described = self.runtime.macros.root, [f for f in files if f.kind == "properties"]
        properties = stage.run([file for file in described if file.package == root])
        for _, facts in properties:
            self._inputs.source_overrides |= facts.source_overrides
        properties += stage.run([file for file in described if file.package != root])
        match_patches(self._inputs, properties, files)
        rest = stage.run([f for f in files if f.kind not in (*UNRENDERED, "properties")])
        parsed = plain_files + rest + properties
        self.cache.is_complete = True
        for _, facts in parsed:
            for warning in facts.warnings:
                self.invocation.warn(warning)
        with self.invocation.building_to_last():
            if connects:  # No sooner, as the stages may fork.
                self.runtime.start_opening()
            link(self.runtime, parsed, self._inputs.patches)
        return self.runtime

    def _define(self, parsed: Parsed) -> None:
        manifest, packages = self.runtime.manifest, self.runtime.macros.packages
        for file, facts in parsed:
            for macro in facts.macros:
                origin = (file.shown, facts.lines.get(macro.unique_id, 1))
                if (other := packages[file.package].get(macro.name)) is not None:
                    message = f"The macro '{macro.name}' is also defined in {other.origin[0]}."
                    raise ProjectError(message, file=file.shown, line=origin[1])
                packages[file.package][macro.name] = Written(
                    macro.name, macro.unique_id, macro, origin
                )
                manifest.macros[macro.unique_id] = macro
            for doc in facts.docs:
                if (first := manifest.docs.setdefault(doc.unique_id, doc)) is not doc:
                    message = f"The doc block '{doc.name}' is also in {manifest.file_of(first)}."
                    raise ProjectError(message, file=file.shown, near=[f"docs {doc.name}"])
                self._inputs.docs.setdefault(doc.name, []).append(doc)
