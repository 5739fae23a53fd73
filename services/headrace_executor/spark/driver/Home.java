package headrace;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/** Headrace's api, as a driver in a cluster asks it: again and again, through any outage. */
class Home {
    static final int TIMEOUT = 30000;
    static final long FIRST_PATIENCE = 120000;
    static final int GIVEN_UP = 75;

    volatile boolean isOver;
    private final PrintStream clusterLog = System.err;
    private final String url;
    private final String ticket;
    private final String driver = UUID.randomUUID().toString();
    private long deadline = System.currentTimeMillis() + FIRST_PATIENCE;

    Home(String url, String ticket) {
        this.url = url;
        this.ticket = ticket;
    }

    void claim(String folder) throws IOException {
        ask("PUT", "claim", folder.getBytes("UTF-8"));
        deadline = Long.MAX_VALUE;
    }

    byte[] ask(String method, String route, byte[] body) {
        while (true) {
            String problem;
            try {
                HttpURLConnection request = send(method, route, body);
                int status = request.getResponseCode();
                if (status / 100 == 2) {
                    ByteArrayOutputStream answer = new ByteArrayOutputStream();
                    InputStream coming = request.getInputStream();
                    copy(coming, answer);
                    coming.close();
                    if (answer.size() >= request.getContentLength()) {
                        return answer.toByteArray();
                    }
                }
                request.disconnect();
                if (status == HttpURLConnection.HTTP_GONE) {
                    exit("Headrace no longer wants this application");
                }
                problem = "status " + status;
            } catch (IOException error) {
                problem = error.toString();
            }
            if (System.currentTimeMillis() > deadline) {
                exit("the driver cannot reach Headrace at " + url + " (" + problem + ")");
            }
            LockSupport.parkNanos(1000000000L);
        }
    }

    private HttpURLConnection send(String method, String route, byte[] body) throws IOException {
        URL address = new URL(url + "/" + route);
        HttpURLConnection request = (HttpURLConnection) address.openConnection(Proxy.NO_PROXY);
        request.setRequestMethod(method);
        request.setInstanceFollowRedirects(false);
        request.setConnectTimeout(TIMEOUT);
        request.setReadTimeout(TIMEOUT);
        request.setRequestProperty("Headrace-Ticket", ticket);
        request.setRequestProperty("Headrace-Driver", driver);
        if (body != null) {
            request.setRequestProperty("Content-Type", "application/octet-stream");
            request.setDoOutput(true);
            OutputStream going = request.getOutputStream();
            going.write(body);
            going.close();
        }
        return request;
    }

    private void exit(String why) {
        isOver = true;
        clusterLog.println("Error: " + why);
        System.exit(GIVEN_UP);
    }

    static void copy(InputStream from, OutputStream to) throws IOException {
        byte[] buffer = new byte[65536];
        for (int size = from.read(buffer); size > 0; size = from.read(buffer)) {
            to.write(buffer, 0, size);
        }
    }
}
