"""Long trials, large maps and large programs."""

import os
import time

from builds import on_release
from harness import CTL, HERE, alternate, column, javac, judge, our_cpu_ms, our_peak_mib, ratio, report, run, show
from harness import await_idle, target, time_and_memory, unknown_percent
from peers import ANNOTATE, REPORT, perf_for


def record(pid, seconds, *flags):
    """The ms of waiting for the report, the MiB of the client, the KiB of the profile, and our CPU ms before."""
    await_idle()
    before = our_cpu_ms()
    run(CTL, "start", "--pid", pid, *flags)
    time.sleep(seconds)
    cpu_ms = our_cpu_ms() - before
    wait_ms, client_mib, _ = time_and_memory(CTL, "stop", "--report", "-o", "saved")
    return wait_ms, client_mib, os.path.getsize("saved") / 1024, cpu_ms


def record_with_peak(pid, seconds, *flags):
    """The helpers are gone after a stop, so their peak is read after a report. That report would shorten the wait
    for the stop, so the wait and the size come from a trial without one."""
    wait_ms, client_mib, size_kib, _ = record(pid, seconds, *flags)
    run(CTL, "start", "--pid", pid, *flags)
    time.sleep(seconds)
    run(CTL, "report")
    helpers_mib = our_peak_mib()
    run(CTL, "stop")
    return wait_ms, helpers_mib + client_mib, size_kib


def perf_kib(pid, *flags):
    perf_for(60, pid, "-F", "10000", *flags)
    size = os.path.getsize("perf.data")
    os.unlink("perf.data")
    return size / 1024


def long_trial(command, warm_up):
    """Three trials of 6 s and one of 60 s, on a target of their own."""
    with target(*command, warm_up=warm_up) as pid:
        results = alternate(3, short=lambda: record_with_peak(pid, 6, "--frequency", "10000"))
        return results | alternate(1, long=lambda: record_with_peak(pid, 60, "--frequency", "10000"))


def compare_lengths(name, command, warm_up):
    """The results of both builds, and perf's KiB."""
    released = on_release(lambda: long_trial(command, warm_up))()
    results = long_trial(command, warm_up) | {f"{length}_released": values for length, values in released.items()}
    unknown = unknown_percent(report("saved"))
    with target(*command, warm_up=warm_up) as pid:
        sizes = column(results, 2) | {"perf": [perf_kib(pid)]}
    show(f"6 s and 60 s of {name} at 10 kHz: memory", "MiB", column(results, 1))
    show("The time to report", "ms", column(results, 0))
    show("On disk", "KiB", sizes)
    judge("% of the samples [unknown]", unknown, 0.5)
    return column(results, 0), column(results, 1), sizes


def long():
    times, memory, sizes = compare_lengths("a C++ program", ("./callback",), 0)
    ratio(memory, "long", "short", 1.5, "memory")
    ratio(times, "long", "short", 2, "time")
    ratio(sizes, "long", "perf", 0.05, "disk")


def long_javac():
    times, memory, sizes = compare_lengths("javac", javac(), 25)
    ratio(memory, "long", "short", 1.3, "memory")
    ratio(memory, "long", "long_released", 0.41, "memory")
    ratio(times, "long", "long_released", 0.24, "time")
    ratio(sizes, "long", "perf", 0.08, "disk")


def stacks():
    with target("./callback") as pid:
        sizes = {"hotasm": [record(pid, 60, "--frequency", "10000", "--stacks")[2]]}
    with target("./callback") as pid:
        sizes["perf_dwarf"] = [perf_kib(pid, "--call-graph", "dwarf")]
    show("On disk, after 60 s at 10 kHz with stacks", "KiB", sizes)
    ratio(sizes, "hotasm", "perf_dwarf", 0.01)
    judge("lost samples", report("saved")["events"][0]["lost"], 0)


def our_whole_time(pid, seconds, expected):
    """hotasm does while it records what perf does afterwards, so all our CPU time counts, and then the wait."""
    wait_ms, _, _, cpu_ms = record(pid, seconds)
    if not expected(report("saved")):
        raise RuntimeError(f"the report lacks names or lines: {report('saved')['warnings']}")
    return cpu_ms + wait_ms, wait_ms


def write_map(pid, lines):
    path = f"/tmp/perf-{pid}.map"
    with open(path, "r+") as file:
        own = file.readline()
        file.truncate(0)
        file.seek(0)
        file.writelines(f"{0x10000000 + 256 * i:x} f0 JS:*method{i} /app/module{i % 999}.js\n" for i in range(lines))
        file.write(own)


def perf_map():
    def ours(pid):
        whole_ms, _ = our_whole_time(pid, 1, lambda found: found["methods"][0]["method"] == "alpha loop")
        return whole_ms, record_with_peak(pid, 1.2)[1]

    def perf(pid):
        perf_for(1, pid)
        spent_ms, peak_mib, text = time_and_memory(*REPORT, "--force", uid=0)
        if "alpha loop" not in text:
            raise RuntimeError("perf did not read the map")
        return spent_ms, peak_mib

    with target("./jit") as pid:
        write_map(pid, 10**6)
        results = alternate(5, hotasm=lambda: ours(pid), perf=lambda: perf(pid))
    with target("./jit") as pid:
        write_map(pid, 10**7)
        results |= alternate(3, hotasm_10_million=lambda: ours(pid))
    for index, (what, unit) in enumerate((("time", "ms"), ("memory", "MiB"))):
        show(f"A perf map of a million lines: {what}", unit, column(results, index))
        ratio(column(results, index), "hotasm", "perf", 0.33)
        ratio(column(results, index), "hotasm_10_million", "hotasm", 12)


def build_large_program():
    """From copies of one unit, each with its own symbols. Five of them run."""
    run("g++", "-O2", "-g", "-fno-gnu-unique", "-c", f"{HERE}/workloads/unit.cc", uid=0)
    run("ld", "-r", "--force-group-allocation", "-o", "whole.o", "unit.o", uid=0)
    units = range(100)
    for i in units:
        run("objcopy", f"--redefine-sym=work=work{i}", f"--keep-global-symbol=work{i}", "whole.o", f"unit{i}.o", uid=0)
    with open("large.c", "w") as file:
        file.write('#include "workload.h"\n' + "".join(f"size_t work{i}(size_t);\n" for i in units))
        file.write("int main(void) { be_ready(); for (size_t i = 0;; i++) {")
        file.write("".join(f"work{i}(i);" for i in units[::20]) + "} }\n")
    objects = [f"unit{i}.o" for i in units]
    run("gcc", "-O2", "-g", f"-I{HERE}/../workloads", "-o", "large", "large.c", *objects, "-lstdc++", uid=0)
    for name in objects:
        os.unlink(name)


def large():
    def perf(pid):
        perf_for(2, pid, "-N")
        report_ms = time_and_memory(*REPORT, uid=0)[0]
        annotate_ms, _, text = time_and_memory(*ANNOTATE, "-l", hottest(), uid=0)
        if "Sorted summary" not in text:
            raise RuntimeError("perf annotated nothing")
        return (report_ms + annotate_ms,)

    def hottest():
        return run(*REPORT, "-q", "--dsos=large", "-F", "symbol", uid=0).splitlines()[0].split("[.]")[1].strip()

    def has_lines(found):
        return any(line["file"].endswith("regex_executor.tcc") for line in found["lines"])

    build_large_program()
    with target("./large") as pid:
        results = alternate(3, hotasm=lambda: our_whole_time(pid, 2, has_lines), perf=lambda: perf(pid))
    times = column(results, 0) | {"hotasm_wait_only": [wait_ms for _, wait_ms in results["hotasm"]]}
    show(f"The first report on a C++ program of {os.path.getsize('large') / 1e6:.0f} MB", "ms", times)
    ratio(times, "hotasm", "perf", 0.2)
