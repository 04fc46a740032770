package demo;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Its own agent. Runs two methods, 3 to 1, and redefines them once the class file that it is given exists. */
public class Redefine {
	static class Work {
		static long slowA(long hash) {
			for (int i = 0; i < 30000; i++)
				hash = hash * 31 + i;
			return hash;
		}

		static long slowB(long hash) {
			for (int i = 0; i < 10000; i++)
				hash = hash * 31 + i;
			return hash;
		}
	}

	static Instrumentation instrumentation;
	static volatile long sink;

	public static void premain(String argument, Instrumentation given) {
		instrumentation = given;
	}

	public static void main(String[] arguments) throws Exception {
		Path replacement = Paths.get(arguments[0]);
		System.out.println("ready");
		while (!Files.exists(replacement))
			sink = Work.slowA(1) + Work.slowB(2);
		instrumentation.redefineClasses(new ClassDefinition(Work.class, Files.readAllBytes(replacement)));
		System.out.println("redefined");
		for (int i = 0; i < 200000; i++)
			sink = Work.slowA(1) + Work.slowB(2);
	}
}
