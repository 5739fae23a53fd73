package headrace;

import java.io.FileInputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.Properties;

/**
 * Where every driver starts. It is spark-submit, with the arguments in a private file.
 *
 * Janino compiles this folder: no lambdas, no generics, and no private synchronized methods,
 * which it locks on the class.
 */
public class Launcher {
    static String mark;

    public static void main(String[] ignored) throws Exception {
        String url = System.getenv("HEADRACE_DRIVER_URL");
        if (url != null) {
            Relay.begin(url, System.getenv("HEADRACE_TICKET"));
        } else {
            Runtime.getRuntime().addShutdownHook(new Thread() {
                public void run() {
                    Python.awaitOutput();
                }
            });
        }
        Properties launch = new Properties();
        InputStream file = new FileInputStream("headrace-launch.properties");
        launch.load(file);
        file.close();
        mark = launch.getProperty("mark");
        if (launch.getProperty("user") != null) {
            System.setProperty("HADOOP_USER_NAME", launch.getProperty("user"));
        }
        String[] arguments = listed(launch, "argument");
        if (url != null) {
            tell("note", "The driver has started.");
            // A standalone worker knows its master's own port, where we may know only the gateway.
            if (arguments[0].equals("--master")) {
                arguments[1] = System.getProperty("spark.master", arguments[1]);
            }
        }
        try {
            Hosts.add(listed(launch, "host"), listed(launch, "address"));
            String entry = launch.getProperty("entry");
            Class.forName(entry).getMethod("main", new Class[] {String[].class})
                .invoke(null, new Object[] {arguments});
            tell("done", "");
        } catch (Throwable wrapped) {
            Throwable error = wrapped.getCause() == null ? wrapped : wrapped.getCause();
            tell("threw", summary(error));
            error.printStackTrace();
            System.exit(1);
        }
    }

    /** Not on standard output, where it could land within a line of Python's. */
    static void tell(String kind, String text) {
        PrintStream out = System.err;
        out.print(mark + kind + " " + text.replace('\n', ' ') + "\n");
        out.flush();
    }

    /** The error, and its root cause if that says more. */
    static String summary(Throwable error) {
        Throwable root = error;
        for (int depth = 0; depth < 50 && root.getCause() != null; depth++) {
            root = root.getCause();
        }
        String outer = firstLine(error), inner = firstLine(root);
        return outer.contains(inner) ? outer : inner + " (" + outer + ")";
    }

    static String firstLine(Throwable error) {
        return error.toString().split("\n", 2)[0];
    }

    static String[] listed(Properties launch, String key) {
        int count = 0;
        while (launch.containsKey(key + count)) {
            count++;
        }
        String[] items = new String[count];
        for (int index = 0; index < count; index++) {
            items[index] = launch.getProperty(key + index);
        }
        return items;
    }
}
