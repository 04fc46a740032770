package demo;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import javax.tools.ToolProvider;

/** For each number that it reads, compiles a few sources for at least that many ms, and prints the ns that it took. */
public class CompileInTurns {
	public static void main(String[] arguments) throws Exception {
		Path directory = Files.createDirectories(Path.of(arguments[0]));
		List<String> command = new ArrayList<>(List.of("-proc:none", "-d", directory.toString()));
		for (int number = 0; number < 10; number++)
			command.add(Compile.write(directory, number).toString());
		System.out.println("ready");
		for (Scanner input = new Scanner(System.in); input.hasNextLong();) {
			long leastNs = 1000000 * input.nextLong(), start = System.nanoTime();
			do {
				if (ToolProvider.getSystemJavaCompiler().run(null, null, null,
									     command.toArray(new String[0])) != 0)
					System.exit(1);
			} while (System.nanoTime() - start < leastNs);
			System.out.println(System.nanoTime() - start);
		}
	}
}
