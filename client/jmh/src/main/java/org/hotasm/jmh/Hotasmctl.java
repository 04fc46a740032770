package org.hotasm.jmh;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Runs hotasmctl as a child process. The plugin never talks to the daemon itself. */
final class Hotasmctl {
	private final String program;

	Hotasmctl(Options options) {
		program = options.get("hotasmctl", System.getenv().getOrDefault("HOTASMCTL", "hotasmctl"));
	}

	static String ownPid() throws IOException {
		return new File("/proc/self").getCanonicalFile().getName();
	}

	/** Starts hotasmctl, with its standard error merged into its output. */
	Process start(List<String> flags, String... words) throws IOException {
		List<String> command = new ArrayList<>();
		command.add(program);
		command.addAll(Arrays.asList(words));
		command.addAll(flags);
		try {
			return new ProcessBuilder(command).redirectErrorStream(true).start();
		} catch (IOException cause) {
			throw new IOException("cannot run " + program +
						      ". Install hotasm and put hotasmctl on the PATH, or give "
						      + "its place with -prof hotasm:hotasmctl=/path/to/hotasmctl",
					      cause);
		}
	}

	/** Closes hotasmctl's input and waits. Returns the rest of its output, or throws that text if it failed. */
	static String finish(Process process) throws IOException {
		try {
			process.getOutputStream().close();
		} catch (IOException ended) {
			/* It had exited before it read its last line, and its status says how. */
		}
		ByteArrayOutputStream bytes = new ByteArrayOutputStream();
		try (InputStream output = process.getInputStream()) {
			byte[] buffer = new byte[65536];
			for (int count; (count = output.read(buffer)) >= 0;)
				bytes.write(buffer, 0, count);
			String text = new String(bytes.toByteArray(), StandardCharsets.UTF_8);
			if (process.waitFor() != 0)
				throw new IOException(text.trim());
			return text;
		} catch (InterruptedException cause) {
			Thread.currentThread().interrupt();
			throw new IOException("interrupted while waiting for hotasmctl", cause);
		}
	}

	String run(List<String> flags, String... words) throws IOException {
		return finish(start(flags, words));
	}
}
