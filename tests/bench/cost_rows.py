"""What profiling costs the target and the machine."""

import contextlib
import functools
import pathlib
import time

from harness import CTL, alternate, java, judge, our_cpu_ms, our_processes, process, ratio, run, show
from harness import USER, await_idle, status_field, target
from peers import async_profiler_record, perf_record


@contextlib.contextmanager
def trial(pid, *flags):
    number = run(CTL, "start", "--pid", pid, *flags).strip()
    yield
    run(CTL, "stop", number)


def pauses(**ways):
    """A way is a profiler and a command. A virtual machine's interrupts vary from second to second, so all the targets
    are profiled at once, and take short turns on one CPU."""

    def turn(child):
        child.stdin.write(b"\n")
        return int(child.stdout.readline()) / 1000

    with contextlib.ExitStack() as stack:
        turns = {}
        for name, (profiler, *command) in ways.items():
            child = stack.enter_context(process("taskset", "-c", "0", *command, uid=USER if profiler else 0))
            if profiler:
                stack.enter_context(profiler(str(child.pid)))
            turns[name] = functools.partial(turn, child)
        time.sleep(1)
        return alternate(101, **turns)


def pause():
    def ours(*flags):
        return lambda pid: trial(pid, "--frequency", "10000", *flags)

    def perf(*flags):
        return lambda pid: perf_record(pid, "-F", "10000", *flags, output="/dev/null")

    results = pauses(
        timer=(None, "./pause", "10000"),
        hotasm=(ours(), "./pause"),
        hotasm_on_perf=(ours("--backend", "perf"), "./pause"),
        perf=(perf(), "./pause"),
        hotasm_stacks=(ours("--stacks"), "./pause"),
        perf_dwarf=(perf("--call-graph", "dwarf"), "./pause"),
    )
    show("The pause for each sample, at 10 kHz", "us", results)
    ratio(results, "hotasm", "perf", 1)
    ratio(results, "hotasm", "timer", 1.1)
    ratio(results, "hotasm_stacks", "perf_dwarf", 0.9)

    results = pauses(
        hotasm_stacks=(ours("--stacks"), *java("Pause")),
        async_profiler=(lambda pid: async_profiler_record(pid, 10000), *java("Pause")),
    )
    show("The same in a JVM", "us", results)
    ratio(results, "hotasm_stacks", "async_profiler")


def mappings():
    def cost(count):
        await_idle()
        with process("./behave", "map-many", "go", str(count)) as child, trial(str(child.pid)):
            time.sleep(0.2)
            before = our_cpu_ms()
            pathlib.Path("go").touch()
            child.stdout.readline()
            # A report waits until the resolver has taken every record.
            run(CTL, "report")
            pathlib.Path("go").unlink()
            return our_cpu_ms() - before

    results = alternate(7, few=lambda: cost(5000), many=lambda: cost(50000))
    show("CPU time to follow 5,000 and 50,000 new mappings", "ms", results)
    ratio(results, "many", "few", 12)


def idle():
    with target("./split") as pid:
        run(CTL, "threads", "--pid", pid)
        run(CTL, "start", "--pid", pid, "--duration", "1", "--report")
    await_idle()
    time.sleep(1)
    (daemon,) = our_processes()
    before = status_field(daemon, "voluntary_ctxt_switches")
    time.sleep(30)
    print("\nThe idle daemon, after trials")
    judge("MB resident", status_field(daemon, "VmRSS") * 1024 / 1e6, 4)
    judge("wake-ups in 30 s", status_field(daemon, "voluntary_ctxt_switches") - before, 0)
