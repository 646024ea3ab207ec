import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.stream.Collectors;

/** Makes the JDBC calls that test_drivers.py checks. Takes a URL, and prints a JSON array for each row. */
public class JdbcClient {
    interface Calls {
        void make(Connection connection) throws SQLException;
    }

    private static String url;
    private static String topic;

    public static void main(String[] arguments) {
        url = arguments[0];
        run("schemas", c -> print(c.getMetaData().getSchemas(), "TABLE_SCHEM"));
        run("tables", c -> print(tables(c.getMetaData()), "TABLE_NAME", "TABLE_TYPE", "REMARKS"));
        run("columns", c -> print(c.getMetaData().getColumns(null, "public", "%", "%"),
                "TABLE_NAME", "ORDINAL_POSITION", "COLUMN_NAME", "TYPE_NAME", "REMARKS"));
        run("primary keys", c -> print(c.getMetaData().getPrimaryKeys(null, "public", "pr_events"),
                "KEY_SEQ", "COLUMN_NAME"));
        run("imported keys", c -> print(c.getMetaData().getImportedKeys(null, "public", "pr_events"), "FK_NAME"));
        run("indexes", c -> print(c.getMetaData().getIndexInfo(null, "public", "pr_events", false, true),
                "ORDINAL_POSITION", "COLUMN_NAME", "NON_UNIQUE"));
        run("types", c -> print(c.getMetaData().getTypeInfo(), "TYPE_NAME", "DATA_TYPE"));
        run("prepared", JdbcClient::runSevenTimes);
        run("batches", JdbcClient::fetchInBatches);
        run("zone", JdbcClient::readTimes);
    }

    private static ResultSet tables(DatabaseMetaData metadata) throws SQLException {
        return metadata.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"});
    }

    /** From the fifth run on, the driver names the statement and asks for binary results. */
    private static void runSevenTimes(Connection connection) throws SQLException {
        PreparedStatement statement = connection.prepareStatement(
                "SELECT number, github_id, is_merged, opened_on, captured_at, participants FROM pull_requests"
                        + " WHERE repo = ? AND number = ? AND opened_on = ?");
        for (int run = 0; run < 7; run++) {
            statement.setString(1, "fictional-labs/moon-ferry");
            statement.setInt(2, 101);
            statement.setDate(3, Date.valueOf("2025-10-20"));
            ResultSet rows = statement.executeQuery();
            while (rows.next()) {
                line(rows.getInt(1), rows.getLong(2), rows.getBoolean(3), rows.getDate(4),
                        rows.getTimestamp(5).toInstant(), Arrays.toString((Object[]) rows.getArray(6).getArray()));
            }
        }
    }

    private static void fetchInBatches(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        PreparedStatement statement = connection.prepareStatement("SELECT url FROM pull_requests ORDER BY url");
        statement.setFetchSize(5);
        print(statement.executeQuery(), "url");
        connection.commit();
    }

    /** The driver gives the server the JVM's zone as it connects. */
    private static void readTimes(Connection connection) throws SQLException {
        ResultSet rows = connection.createStatement().executeQuery(
                "SELECT current_setting('TimeZone'), captured_at, CAST(captured_at AS date) AS day"
                        + " FROM pull_requests WHERE repo = 'fictional-labs/moon-ferry' AND number = 101");
        while (rows.next()) {
            line(rows.getString(1), rows.getObject(2, OffsetDateTime.class).toInstant(), rows.getDate(3));
        }
    }

    /** A failure becomes a row, so that it fails only the test of its own topic. */
    private static void run(String name, Calls calls) {
        topic = name;
        try (Connection connection = DriverManager.getConnection(url, "analyst", "")) {
            calls.make(connection);
        } catch (SQLException | RuntimeException error) {
            line(error);
        }
    }

    private static void print(ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            Object[] cells = new Object[columns.length];
            for (int at = 0; at < cells.length; at++) {
                cells[at] = rows.getObject(columns[at]);
            }
            line(cells);
        }
    }

    private static void line(Object... cells) {
        String row = Arrays.stream(cells).map(JdbcClient::json).collect(Collectors.joining(", "));
        System.out.println("[" + json(topic) + ", " + row + "]");
    }

    private static String json(Object value) {
        if (value == null || value instanceof Number || value instanceof Boolean) {
            return String.valueOf(value);
        }
        return value.toString().chars()
                .mapToObj(c -> c < ' ' || c > '~' || c == '"' || c == '\\'
                        ? String.format("\\u%04x", c) : Character.toString(c))
                .collect(Collectors.joining("", "\"", "\""));
    }
}
