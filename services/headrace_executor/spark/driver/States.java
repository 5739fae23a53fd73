package headrace;

import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationStart;

/** Says when the application has been given its id. */
public class States extends SparkListener {
    public void onApplicationStart(SparkListenerApplicationStart start) {
        Launcher.tell("running", start.appId().isDefined() ? start.appId().get().toString() : "");
    }
}
