// Loads a trace with the engine of Chrome's DevTools, and prints the slices that it finds, as JSON. Usage: read_trace.mjs FILE
import { analyzeTrace } from "@paulirish/trace_engine/analyze-trace.mjs";

const { parsedTrace } = await analyzeTrace(process.argv[2]);
const slices = [];
for (const { threads } of parsedTrace.data.Renderer.processes.values()) {
  for (const thread of threads.values()) {
    for (const entry of thread.entries) {
      const parent = parsedTrace.data.Renderer.entryToNode.get(entry)?.parent?.entry;
      slices.push({ lane: thread.name, name: entry.name, pid: entry.args.pid, us: entry.dur, below: parent?.args.pid });
    }
  }
}
console.log(JSON.stringify(slices));
