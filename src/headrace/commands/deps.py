"""Resolve the project's packages, record them in package-lock.yml, and install them."""

import os
import tempfile
from concurrent.futures import Executor, ThreadPoolExecutor

from msgspec import Struct

from headrace.core.errors import Diagnostic, Failure
from headrace.core.files import write_atomically
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.deps import lock
from headrace.deps.add import Addition, add_package
from headrace.deps.declared import Entry, declared_in, read_entries
from headrace.deps.install import check_folder, install
from headrace.deps.protected import Protected
from headrace.deps.resolve import check_names, resolve
from headrace.deps.sources import Package, Sources
from headrace.project.profile import SecretScope
from headrace.project.workspace import load_root_alone

_PARALLEL_DOWNLOADS = 8


class Options(Struct):
    upgrade: bool = False
    lock: bool = False
    add_package: str | None = None
    source: str = "hub"
    version_check: bool = True


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(Options)
    templates, root = load_root_alone(invocation)
    log_path = invocation.flags.log_path or root.settings.log_path
    invocation.log_folder = os.path.join(root.root, log_path)
    scope = SecretScope(templates, invocation.flags.vars)
    protected = Protected(root, scope)
    if not options.lock:
        check_folder(protected)
    addition = None
    if options.add_package is None:
        declared = declared_in(root.root, scope)
    else:
        addition = add_package(root.root, options.add_package, options.source)
        declared = read_entries(addition.listed, scope, addition.file, addition.file)
    previous = _previous_lock(root.root, options.upgrade)
    fingerprint = lock.fingerprint(declared)
    is_current = previous.sha1_hash == fingerprint and not options.upgrade

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        sources = Sources(scope, scratch, options.version_check)
        try:
            if not is_current:
                packages = resolve(declared, sources, pool)
            elif options.lock:
                packages = []
            else:
                packages = _from_lock(previous.entries(scope, declared), sources, pool)
            check_names(packages, root.name)
            if not options.lock:
                list(pool.map(sources.complete, packages))
        except BaseException:
            invocation.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
        for warning in (warning for package in packages for warning in package.warnings):
            invocation.warn(warning)
        if not options.lock:
            install(packages, protected, previous.by_name())
            for package in packages:
                invocation.info(f"Installed {package.name} {package.note}")

    if addition:
        _save(invocation, addition)
    if not declared:
        invocation.info("The project lists no packages.")
    if not is_current and (declared or previous.packages):
        lock.write_lock(invocation, lock.Lock([p.locked for p in packages], fingerprint))
        invocation.info(f"Wrote {lock.FILE}")
    elif options.lock and declared:
        invocation.info(f"{lock.FILE} is up to date.")
    return Outcome()


def _previous_lock(root: str, upgrade: bool) -> lock.Lock:
    try:
        return lock.read_lock(root) or lock.Lock([], None)
    except Failure as failure:
        if upgrade:
            return lock.Lock([], None)
        failure.diagnostic.hint = "`headrace deps --upgrade` writes the file anew."
        raise


def _from_lock(entries: list[Entry], sources: Sources, pool: Executor) -> list[Package]:
    packages = list(pool.map(sources.find, ([entry] for entry in entries)))
    # A local package can change what it needs while the project's own list stands still.
    locked = {entry.key for entry in entries}
    for package in packages:
        for need in package.needs if package.entry.kind == "local" else ():
            if need.key not in locked:
                message = f"{package.name} needs {need.label}, which {lock.FILE} does not list."
                hint = "Run `headrace deps --upgrade`."
                package.warnings.append(Diagnostic(message, "DepsLockIncomplete", hint=hint))
    return packages


def _save(invocation: Invocation, addition: Addition) -> None:
    path = os.path.realpath(os.path.join(invocation.root, addition.file))
    write_atomically(path, addition.text.encode())
    place = ", in place of its earlier entry" if addition.replaced else ""
    invocation.info(f"Added the package to {addition.file}{place}")
