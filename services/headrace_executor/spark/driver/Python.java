package headrace;

/** Spark exits without a look at a Python program: it neither ends it, nor reads it to its end. */
class Python {
    static final String COPIER = "redirect output";
    static final long PATIENCE = 8000;

    static void awaitOutput() {
        for (Object each : Thread.getAllStackTraces().keySet().toArray()) {
            try {
                if (((Thread) each).getName().equals(COPIER)) {
                    ((Thread) each).join(PATIENCE);
                }
            } catch (InterruptedException stopped) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** A standalone worker stops only Java. */
    static void end() {
        Object[] processes = descendants();
        for (Object each : processes) {
            ((ProcessHandle) each).destroy();
        }
        awaitOutput();
        for (Object each : processes) {
            ((ProcessHandle) each).destroyForcibly();
        }
    }

    private static Object[] descendants() {
        try { // Janino cannot call an interface's static method
            Object own = ProcessHandle.class.getMethod("current", new Class[0]).invoke(null, new Object[0]);
            return ((ProcessHandle) own).descendants().toArray();
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
