"""What the child does to itself, for good, before any thread starts. Landlock and seccomp bind only later threads."""

import ctypes
import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

FILES = "files"
METADATA = "file permissions"
NETWORK = "network"
PROCESSES = "new processes"
SIGNALS = "signals"

# Numerical Python needs no more. A list of what is allowed stays closed as kernels gain calls.
ALLOWED = """
    read readv pread64 preadv write writev pwrite64 pwritev lseek sendfile close close_range dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents getdents64
    getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate fsync fdatasync umask
    brk mmap munmap mremap mprotect madvise msync mbind get_mempolicy membarrier
    futex rseq set_robust_list set_tid_address sched_yield sched_getaffinity getcpu exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    getpid gettid getppid getpgrp getuid geteuid getgid getegid getgroups getrlimit getrusage getrandom uname sysinfo
"""
# Landlock can't tell where these act. `shutil.copy` calls them, so they succeed and do nothing.
IGNORED = "chmod fchmod fchmodat utime utimes utimensat flock listxattr llistxattr"
# These raise PermissionError. Everything else is "not implemented", which makes the C library try an older call.
REFUSED = "socket socketpair fork vfork execve execveat truncate"
CLONE_THREAD = 0x10000
PR_SET_PDEATHSIG = 1  # ends even a child that is stuck in compiled code, when the thread that started it ends


def confine(
    scratch: str, readable: list[str], hidden: list[str], memory: int, disk: int, user: list[int] | None
) -> list[str]:
    """Apply every limit that this system has, and return what stays open."""
    if sys.platform == "win32":
        return [FILES, METADATA, NETWORK, PROCESSES, SIGNALS]
    limit_resources(memory, disk, user)
    calls = call_filter() if sys.platform == "linux" else None
    landlock = limit_files(scratch, readable, hidden) if sys.platform == "linux" else 0
    if user:
        become(*user)
    if sys.platform == "linux":  # after the change of user, which would undo it
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, *map(ctypes.c_ulong, (signal.SIGKILL, 0, 0, 0)))
    filtered = False
    if calls:
        with suppress(OSError):
            calls.load()
            filtered = True
    closed = {
        FILES: landlock >= 3 or (landlock and filtered),  # before version 3, Landlock lets a file be truncated
        METADATA: filtered or user,
        NETWORK: filtered,
        PROCESSES: filtered,
        SIGNALS: filtered or user or landlock >= 6,
    }
    return [what for what, is_closed in closed.items() if not is_closed]


def limit_resources(memory: int, disk: int, user: list[int] | None) -> None:
    import resource

    limits = {resource.RLIMIT_DATA: memory, resource.RLIMIT_FSIZE: disk, resource.RLIMIT_CORE: 0}
    limits |= {resource.RLIMIT_NOFILE: 256, resource.RLIMIT_CPU: 3600}  # the hour is for a child that is orphaned
    if user or sys.platform == "darwin":  # the count is of all the user's processes, and on Linux of threads too
        limits[resource.RLIMIT_NPROC] = 64
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # lower already, or not on this system; the parent watches as well
            resource.setrlimit(kind, (limit, limit))


def become(uid: int, gid: int) -> None:
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)


def limit_files(scratch: str, readable: list[str], hidden: list[str]) -> int:
    """Allow writing under `scratch` and reading under `readable`, less `hidden`. Returns Landlock's version, or 0."""
    from py_landlock import AccessFs, Landlock, LandlockError

    try:
        rules = Landlock(strict=False).allow_read_write(scratch).add_path_rule(scratch, access=AccessFs.REFER)
        rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
        for path, whole in without(readable, hidden, set()):
            listing = AccessFs.READ_DIR if os.path.isdir(path) else AccessFs(0)
            rules.add_path_rule(path, access=listing | AccessFs.READ_FILE if whole else listing)
        rules.apply()
    except (LandlockError, OSError):
        return 0
    return rules.abi_version


def without(paths: list[str], hidden: list[str], seen: set[str]) -> Iterator[tuple[str, bool]]:
    """Landlock only grants, so a folder above a hidden one is granted entry by entry. Yields (path, is it whole)."""
    for path in map(os.path.realpath, paths):
        if path in seen or path in hidden or not os.path.exists(path):
            continue
        seen.add(path)
        whole = not any(secret.startswith(os.path.join(path, "")) for secret in hidden)
        yield path, whole
        if not whole:
            yield from without([entry.path for entry in os.scandir(path)], hidden, seen)


def call_filter() -> Any:
    """A seccomp filter, not yet loaded, or None without libseccomp."""
    try:
        import pyseccomp as seccomp
    except (RuntimeError, OSError, AttributeError):
        return None
    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    plain = {ALLOWED: seccomp.ALLOW, IGNORED: seccomp.ERRNO(0), REFUSED: seccomp.ERRNO(errno.EPERM)}
    for names, action in plain.items():
        for name in names.split():
            with suppress(OSError):  # unknown to this libseccomp, so it stays closed
                calls.add_rule(action, name)
    for name, argument, mask, value in conditionally_allowed():
        calls.add_rule(seccomp.ALLOW, name, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value))
    calls.add_rule(seccomp.ERRNO(errno.EPERM), "clone", seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_THREAD, 0))
    return calls


def conditionally_allowed() -> Iterator[tuple[str, int, int, int]]:
    """Calls that are allowed where `arguments[index] & mask == value`, as (name, index, mask, value)."""
    import fcntl
    import termios

    integer, pointer = 2**32 - 1, 2**64 - 1
    yield "clone", 0, CLONE_THREAD, CLONE_THREAD  # threads, not processes
    yield "prlimit64", 2, pointer, 0  # reading a limit: root could raise one
    for name in ("kill", "tgkill"):
        yield name, 0, integer, os.getpid()
    for name, flags in (("open", 1), ("openat", 2)):  # not O_RDONLY | O_TRUNC, which old Landlock takes for reading
        yield name, flags, os.O_TRUNC, 0
        yield name, flags, os.O_ACCMODE, os.O_WRONLY
        yield name, flags, os.O_ACCMODE, os.O_RDWR
    for command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL):
        yield "fcntl", 1, integer, command
    for request in (termios.TCGETS, termios.TIOCGWINSZ, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        yield "ioctl", 1, integer, request
