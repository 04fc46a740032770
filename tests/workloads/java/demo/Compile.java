package demo;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.ToolProvider;

/**
 * Writes a tree of sources into a directory, and has javac compile it over and over, for two minutes or for the
 * seconds given.
 */
public class Compile {
	static Path write(Path directory, int number) throws IOException {
		StringBuilder text =
			new StringBuilder("import java.util.*; import java.util.stream.*; class C" + number + " {\n");
		for (int i = 0; i < 12; i++)
			text.append(
				"<T extends Comparable<T>> Map<String, List<T>> m" + i + "(List<T> in, C" + number / 2 +
				" other) {\n"
				+
				"for (T t : in) { try { switch (t.hashCode() % 3) { case 0: continue; default: in.add(t); } }\n"
				+ "finally { System.out.println(t + \":\" + other); } }\n"
				+
				"return in.stream().sorted().filter(t -> t != null).collect(Collectors.groupingBy(t -> \"\" + t)); }\n");
		return Files.write(directory.resolve("C" + number + ".java"), text.append("}\n").toString().getBytes());
	}

	public static void main(String[] arguments) throws IOException {
		Path directory = Files.createDirectories(Paths.get(arguments[0]));
		List<String> command = new ArrayList<>(Arrays.asList("-proc:none", "-d", directory.toString()));
		for (int number = 0; number < 150; number++)
			command.add(write(directory, number).toString());
		long seconds = arguments.length > 1 ? Long.parseLong(arguments[1]) : 120;
		System.out.println("ready");
		for (long start = System.nanoTime(); System.nanoTime() - start < seconds * 1000000000L;)
			if (ToolProvider.getSystemJavaCompiler().run(null, null, null,
								     command.toArray(new String[0])) != 0)
				System.exit(1);
	}
}
