package demo;

/** One hot method with every kind of side exit: allocation, a reference store, a lock, a cast, a division, an index. */
public class Exits {
	static class Node {
		Object next;
		int value = 3;
	}

	static final Node[] NODES = new Node[64];
	static volatile int sink;

	static int work(Node[] nodes, Object lock, int rounds) {
		int sum = 0;
		for (long i = 0; i < rounds; i++) {
			Node node = nodes[(int)i * 7 % 61];
			sum += rounds / node.value;
			node.next = new int[2];
			synchronized (lock) {
				sum += ((int[])node.next).length;
			}
		}
		return sum;
	}

	public static void main(String[] args) {
		for (int i = 0; i < NODES.length; i++)
			NODES[i] = new Node();
		for (int i = 0; i < 30000; i++)
			sink = work(NODES, NODES, 3);
		System.out.println("ready");
		while (true)
			sink = work(NODES, NODES, 1000);
	}
}
