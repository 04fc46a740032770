import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** Keeps the database at a JDBC address busy with a shop's updates and queries, over two connections. */
public class DatabaseLoad {
	static final String[] SETUP = {
		"create table customers (id int primary key, name varchar(40), city varchar(20))",
		"create table orders (id int primary key, customer int references customers, price decimal(9, 2), placed date)",
		"insert into customers select x, 'name ' || x, 'city ' || mod(x, 97) from system_range(0, 9999)",
		"insert into orders select x, mod(x * 7, 10000), mod(x, 500), current_date from system_range(0, 49999)",
	};
	static final String[] WORK = {
		"merge into orders values (%1$d * 5, %1$d, rand() * 500, current_date - mod(%1$d, 30))",
		"update customers set name = upper(left(name, 20)) || %1$d where id = %1$d",
		"select city, sum(price) from customers c join orders on customer = c.id"
			+ " where c.id between %1$d and %1$d + 60 group by city order by 2 desc",
		"select id, rank() over (order by price), formatdatetime(placed, 'yyyy-MM') from orders"
			+ " where id between %1$d and %1$d + 100",
		"select distinct city from customers where id between %1$d and %1$d + 200 and regexp_like(name, '1.*7')",
	};

	static void work(String address) {
		try (Connection connection = DriverManager.getConnection(address);
		     Statement statement = connection.createStatement()) {
			for (Random random = new Random();;)
				for (String sql : WORK)
					statement.execute(String.format(sql, random.nextInt(10000)));
		} catch (SQLException e) {
			e.printStackTrace();
			System.exit(1);
		}
	}

	public static void main(String[] arguments) throws SQLException {
		try (Connection connection = DriverManager.getConnection(arguments[0]);
		     Statement statement = connection.createStatement()) {
			for (String sql : SETUP)
				statement.execute(sql);
			System.out.println("ready");
			new Thread(() -> work(arguments[0])).start();
			work(arguments[0]);
		}
	}
}
