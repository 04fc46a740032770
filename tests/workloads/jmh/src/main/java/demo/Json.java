package demo;

import com.google.gson.Gson;
import com.google.gson.JsonParser;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Parses and writes JSON with Gson for ever. Prints "ready" after args[0] rounds, by default enough to reach C2. */
public class Json {
	enum Status { OPEN, PAID, SENT }

	static class Item {
		String name;
		int count;
		double price;
		boolean isGift;
	}

	static class Order {
		long id;
		Status status;
		List<Item> items = new ArrayList<>();
		Map<String, String> notes = new LinkedHashMap<>();
	}

	static volatile int sink;

	static Order order(int id) {
		Order order = new Order();
		order.id = 1000003L * id;
		order.status = Status.values()[id % 3];
		order.notes.put("to", "Room " + id + "\n\"Main\" Street");
		for (int i = 0; i < 3; i++) {
			Item item = new Item();
			item.name = "item " + i;
			item.count = id + i;
			item.price = id * 1.25 + i;
			item.isGift = i == 1;
			order.items.add(item);
		}
		return order;
	}

	static void round(Gson gson, String text) {
		sink = gson.toJson(gson.fromJson(text, Order[].class)).length();
		sink = JsonParser.parseString(text).getAsJsonArray().size();
	}

	public static void main(String[] args) {
		Gson gson = new Gson();
		String text = gson.toJson(new Order[] { order(1), order(2), order(3), order(4) });
		for (int i = args.length > 0 ? Integer.parseInt(args[0]) : 2000; i > 0; i--)
			round(gson, text);
		System.out.println("ready");
		while (true)
			round(gson, text);
	}
}
