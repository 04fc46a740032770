"""How the time of each view grows with the profile."""

import os
import random
import struct
import subprocess

from harness import CTL, HERE, alternate, milliseconds, ratio, run, show

# Those of the smaller profile. The larger has ten times as many of each, and one function with ten times the loops.
FUNCTIONS, STACKS, PROCESSES, LOOPS_IN_LARGEST = 1000, 10000, 1000, 200
FUNCTIONS_IN_A_FILE, DEEPEST_STACK, PERIOD_NS = 50, 60, 10**6

# Two nested loops, the inner one with a vector addition, and where their instructions begin.
NEST = bytes.fromhex("31c0 0f580487 4883c004 4839f0 75f3 ffca 75ed")
OFFSETS = (0, 2, 6, 10, 13, 15, 17)

# Each view, and a text that shows that it had something to print.
VIEWS = {
    "source": (("--show", "source"), "sum += step"),
    "loops": (("--show", "loops"), "function_"),
    "tree": (("--show", "tree"), "function_"),
    "processes": (("--show", "processes"), "unit_"),
    "trace": (("--format", "trace"), "unit_"),
    "json": (("--format", "json"), '"vector_bits"'),
}
EVERYTHING = ("--hot-threshold", "0", "--top", "1000000")


def encode(message, text):
    command = ["protoc", f"-I{HERE}/../../proto", f"--encode=hotasm.{message}", "profile.proto"]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout


def quoted(data):
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


class Profile:
    """A made-up profile of a build, in protobuf's text format."""

    def __init__(self, scale):
        self.random = random.Random(1)
        self.strings, self.columns, self.messages = {"": 0}, {}, []
        self.row(method_names=0, method_signatures=0)
        self.frame(0, "", 0)
        self.row(stack_locations=0, stack_parents=0)
        self.locations, self.file_lines = [], {}
        for number in range(FUNCTIONS * scale):
            self.add_function(number, LOOPS_IN_LARGEST * scale if number == 0 else 2)
        for number in range(PROCESSES * scale):
            self.add_process(number)
        self.elapsed_ns = (PROCESSES * scale + 3) * PERIOD_NS
        self.add_stacks(STACKS * scale, PROCESSES * scale)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def row(self, **values):
        for name, value in values.items():
            self.columns.setdefault(name, []).append(value)
        return len(self.columns[name]) - 1

    def method(self, name):
        return self.row(method_names=self.string(name), method_signatures=0)

    def frame(self, method, file, line, parent=0):
        place = {"frame_methods": method, "frame_files": self.string(file), "frame_lines": line}
        return self.row(**place, frame_bytecodes=-1, frame_parents=parent)

    def add_function(self, number, nests):
        """Each nest is on a line of its own, and is inlined there from a library."""
        method = self.method(f"app::function_{number}(std::vector<float, std::allocator<float> > const&)")
        inlined = self.method(f"std::accumulate<app::Type{number}, std::allocator<app::Type{number}> >")
        path = os.path.abspath(f"own/{number // FUNCTIONS_IN_A_FILE}.cc")
        ready_line = self.file_lines.get(path, 0) + 1
        self.file_lines[path] = ready_line + nests
        frames = []
        for nest in range(nests):
            frames.append(self.frame(inlined, "/usr/include/numeric", 1, self.frame(method, path, ready_line + nest)))
            for offset in OFFSETS[1:4]:
                place = {"location_codes": number, "location_offsets": nest * len(NEST) + offset}
                self.locations.append(self.row(**place, location_frames=frames[-1]))
        data = NEST * nests + b"\xc3"
        self.messages.append(
            f"codes {{ source: {self.string('app')} method: {method} address: {(number + 1) << 20} size: {len(data)} "
            f"data: {quoted(data)} layout: COMPILED line_offsets: {list(range(0, nests * len(NEST), len(NEST)))} "
            f"line_frames: {frames} }}"
        )

    def add_process(self, number):
        name = self.string("cc1plus")
        arguments = quoted(f"cc1plus\0-O2\0src/unit_{number}.cc\0".encode())
        start_ns = number * PERIOD_NS
        end_ns = start_ns + self.random.randrange(PERIOD_NS // 2, 3 * PERIOD_NS)
        self.messages.append(
            f"processes {{ pid: {100 + number} name: {name} id: {number + 1} parent_id: {(number + 1) // 2} "
            f"start_ns: {start_ns} end_ns: {end_ns} has_ended: true command_line: WHOLE arguments: {arguments} }}"
        )
        self.messages.append(f"threads {{ process: {number} tid: {100 + number} name: {name} cpu_ns: {PERIOD_NS} }}")

    def add_stacks(self, count, threads):
        depths = [0]
        for _ in range(count):
            parent = self.random.randrange(max(len(depths) - 20, 0), len(depths))
            if depths[parent] == DEEPEST_STACK:
                parent = 0
            depths.append(depths[parent] + 1)
            stack = self.row(stack_locations=self.random.choice(self.locations), stack_parents=parent)
            where = {"count_buckets": 0, "count_threads": stack % threads, "count_stacks": stack}
            self.row(**where, count_events=0, count_samples=1, count_weights=PERIOD_NS)

    def save(self, path):
        for source, lines in self.file_lines.items():
            with open(source, "w") as file:
                file.write("\tsum += step(values);\n" * lines)
        strings = quoted("".join(text + "\0" for text in self.strings).encode())
        parts = [f"strings: {strings} elapsed_ns: {self.elapsed_ns} bucket_ns: {self.elapsed_ns} has_stacks: true"]
        parts += ["events { is_time: true } caveats {}", *self.messages]
        parts += [f"{name}: {values}" for name, values in self.columns.items()]
        plain = encode("Profile", "\n".join(parts))
        body = subprocess.run(["zstd", f"--stream-size={len(plain)}"], input=plain, stdout=subprocess.PIPE, check=True)
        trial = encode("Trial", 'id: 1 pid: 100 command: "make" events: "cpu-clock" frequency_hz: 1000 end: EXITED')
        with open(path, "wb") as file:
            file.write(b"hotasm\n\0" + struct.pack("<II", 1, len(trial)) + trial)
            file.write(struct.pack("<Q", len(body.stdout)) + body.stdout)


def views():
    os.makedirs("own", exist_ok=True)
    Profile(1).save("small")
    Profile(10).save("ten_times")
    for name, (flags, expected) in VIEWS.items():
        if expected not in run(CTL, "report", "small", *flags, *EVERYTHING):
            raise RuntimeError(f"the view {name} lacks {expected}")
        for title, more in (("as by default", ()), ("with nothing left out", EVERYTHING)):
            results = alternate(
                9,
                small=lambda: milliseconds(CTL, "report", "small", *flags, *more, "--report-to", "/dev/null"),
                ten_times=lambda: milliseconds(CTL, "report", "ten_times", *flags, *more, "--report-to", "/dev/null"),
            )
            show(f"{' '.join(flags)}, {title}", "ms", results)
            ratio(results, "ten_times", "small", 12)
