package demo;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

/** Loads a Runnable named Twin from each directory that it is given, and runs them in turn for ever. */
public class Twins {
	public static void main(String[] args) throws Exception {
		Runnable[] twins = new Runnable[args.length];
		for (int i = 0; i < args.length; i++) {
			ClassLoader loader = new URLClassLoader(new URL[] { new File(args[i]).toURI().toURL() });
			twins[i] = (Runnable)loader.loadClass("Twin").getConstructor().newInstance();
		}
		for (long round = 0;; round++) {
			if (round == 5000)
				System.out.println("ready");
			for (Runnable twin : twins)
				twin.run();
		}
	}
}
