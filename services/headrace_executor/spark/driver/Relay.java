package headrace;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.LinkedList;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LoggerContext;

/**
 * In a cluster: fetches the working folder from Headrace, and sends all output there.
 *
 * Only one driver can claim an attempt, and it exits when it hears that the attempt is over.
 */
class Relay implements Runnable {
    static final int LARGEST_FRAME = 64 * 1024;
    static final int LARGEST_CHUNK = 512 * 1024;
    static final int MOST_UNSENT = 16 * 1024 * 1024;
    static final long HEARTBEAT = 3000;
    static final long PAUSE = 500;
    static final String SPARKS_OWN = "org/apache/spark/log4j2-defaults.properties";

    private final Home home;
    private final LinkedList unsent = new LinkedList();
    private int unsentSize;
    private boolean closing;

    private Relay(Home home) {
        this.home = home;
    }

    static void begin(String url, String ticket) throws Exception {
        Home home = new Home(url, ticket);
        home.claim(new File("").getAbsoluteFile().getName());
        unpack(home);
        final Relay relay = new Relay(home);
        System.setOut(relay.stream('o'));
        System.setErr(relay.stream('e'));
        if (SPARKS_OWN.equals(System.getProperty("log4j2.configurationFile", SPARKS_OWN))) {
            File settings = new File("headrace-log4j2.properties").getAbsoluteFile();
            System.setProperty("log4j2.configurationFile", settings.getPath());
            ((LoggerContext) LogManager.getContext(false)).setConfigLocation(settings.toURI());
        }
        final Thread sender = new Thread(relay, "headrace-relay");
        sender.setDaemon(true);
        sender.start();
        Runtime.getRuntime().addShutdownHook(new Thread() {
            public void run() {
                relay.close(sender);
            }
        });
    }

    private static void unpack(Home home) throws Exception {
        File parcel = new File("headrace-parcel.zip");
        OutputStream parts = created(parcel);
        byte[] part = home.ask("GET", "parcel/0", null);
        for (int next = 1; part.length > 0; next++) {
            parts.write(part);
            part = home.ask("GET", "parcel/" + next, null);
        }
        parts.close();
        ZipInputStream archive = new ZipInputStream(new FileInputStream(parcel));
        for (ZipEntry entry = archive.getNextEntry(); entry != null; entry = archive.getNextEntry()) {
            OutputStream file = created(new File(entry.getName()));
            Home.copy(archive, file);
            file.close();
        }
        archive.close();
        parcel.delete();
    }

    /** For this user alone, and gone at the end. */
    private static OutputStream created(File file) throws IOException {
        file.getAbsoluteFile().getParentFile().mkdirs();
        file.delete();
        FileAttribute[] own = {PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))};
        Files.createFile(file.toPath(), own);
        file.deleteOnExit();
        return new FileOutputStream(file);
    }

    private PrintStream stream(final char tag) throws IOException {
        final Relay relay = this;
        OutputStream frames = new OutputStream() {
            public void write(int one) throws IOException {
                write(new byte[] {(byte) one}, 0, 1);
            }

            public void write(byte[] data, int start, int size) throws IOException {
                for (int done = 0; done < size; done += LARGEST_FRAME) {
                    relay.add(tag, data, start + done, Math.min(LARGEST_FRAME, size - done));
                }
            }
        };
        return new PrintStream(frames, true, "UTF-8");
    }

    synchronized void add(char tag, byte[] data, int start, int size) throws IOException {
        while (unsentSize > MOST_UNSENT && !home.isOver) {
            pause(PAUSE);
        }
        if (home.isOver) {
            return;
        }
        if (unsent.isEmpty() || ((ByteArrayOutputStream) unsent.getLast()).size() > LARGEST_CHUNK) {
            unsent.add(new ByteArrayOutputStream());
        }
        DataOutputStream chunk = new DataOutputStream((OutputStream) unsent.getLast());
        chunk.writeByte(tag);
        chunk.writeInt(size);
        chunk.write(data, start, size);
        unsentSize += chunk.size();
    }

    /** The next chunk, an empty one as a heartbeat, or null when all has been sent. */
    synchronized byte[] next() {
        for (long waited = 0; !closing && unsent.size() < 2 && waited < HEARTBEAT; waited += PAUSE) {
            pause(PAUSE);
            if (!unsent.isEmpty()) {
                break;
            }
        }
        if (unsent.isEmpty()) {
            return closing ? null : new byte[0];
        }
        byte[] chunk = ((ByteArrayOutputStream) unsent.removeFirst()).toByteArray();
        unsentSize -= chunk.length;
        notifyAll();
        return chunk;
    }

    public void run() {
        long number = 0;
        for (byte[] chunk = next(); chunk != null; chunk = next()) {
            home.ask("PUT", "output/" + number, chunk);
            if (chunk.length > 0) {
                number++;
            }
        }
    }

    void close(Thread sender) {
        Python.end();
        Launcher.tell("closed", "");
        synchronized (this) {
            closing = true;
            notifyAll();
        }
        try {
            while (sender.isAlive() && !home.isOver) {
                sender.join(PAUSE);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    private void pause(long milliseconds) {
        boolean wasInterrupted = Thread.interrupted();
        try {
            wait(milliseconds);
        } catch (InterruptedException stopped) {
            wasInterrupted = true;
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
