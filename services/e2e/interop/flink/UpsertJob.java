package serac.interop;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.FlinkSink;
import org.apache.iceberg.flink.sink.IcebergSink;

/**
 * A Flink job that reads keys from a log, as it would from Kafka, and upserts (key, offset) into a table. It takes a
 * checkpoint only when told to, and is not restarted when it fails.
 */
@SuppressWarnings("deprecation") // the older source interface is much the shorter
public final class UpsertJob {
  private static final long HANG_SECONDS = 120;
  private static final Map<String, Log> LOGS = new ConcurrentHashMap<>();

  private final MiniCluster cluster;
  private final TableLoader table;
  private final String sink;
  private final String logName;
  private JobID id;

  public UpsertJob(MiniCluster cluster, String catalog, Map<String, String> properties, String table, String sink) {
    this.cluster = cluster;
    this.table = TableLoader.fromCatalog(new Loader(catalog, new HashMap<>(properties)), TableIdentifier.parse(table));
    this.sink = sink;
    this.logName = catalog + "." + table;
    LOGS.put(logName, new Log());
  }

  public static MiniCluster startCluster(Map<String, String> settings) throws Exception {
    var configuration = new MiniClusterConfiguration.Builder().setConfiguration(Configuration.fromMap(settings));
    var cluster = new MiniCluster(configuration.setNumSlotsPerTaskManager(4).build());
    cluster.start();
    return cluster;
  }

  /** Starts from a savepoint, or from the beginning if that is null. Throws what the job fails with. */
  public void start(String savepoint) throws Exception {
    var flink = new StreamExecutionEnvironment(Configuration.fromMap(Map.of("restart-strategy.type", "none")));
    flink.setParallelism(1).enableCheckpointing(TimeUnit.DAYS.toMillis(365));
    TypeInformation<RowData> type = InternalTypeInfo.ofFields(new BigIntType(), new BigIntType());
    var rows = flink.addSource(new LogSource(logName), type).uid("log");
    List<String> key = List.of("id");
    switch (sink) {
      case "FlinkSink" -> FlinkSink.forRowData(rows).tableLoader(table).upsert(true).equalityFieldColumns(key).uidPrefix("sink").append();
      case "IcebergSink" -> IcebergSink.forRowData(rows).tableLoader(table).upsert(true).equalityFieldColumns(key).uidSuffix("sink").append();
      default -> throw new IllegalArgumentException("no sink is named " + sink);
    }
    var graph = flink.getStreamGraph().getJobGraph();
    if (savepoint != null) {
      graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint));
    }
    id = cluster.submitJob(graph).get().getJobID();
    await(this::allTasksRun);
  }

  /** Appends to the log, and returns once the job has read all of it. */
  public void send(List<Number> keys) throws Exception {
    Log log = LOGS.get(logName);
    log.keys.addAll(keys.stream().map(Number::longValue).toList());
    await(() -> log.read == log.keys.size());
  }

  /** The commit follows a moment after this returns. */
  public void checkpoint() throws Exception {
    var checkpoint = cluster.triggerCheckpoint(id);
    await(() -> checkpoint.isDone() && !checkpoint.isCompletedExceptionally());
  }

  /** Commits what has been read. */
  public String stopAtSavepoint(String directory) throws Exception {
    return cluster.stopWithSavepoint(id, directory, false, SavepointFormatType.CANONICAL).get(HANG_SECONDS, TimeUnit.SECONDS);
  }

  /** Leaves what has been read written but not committed, as a crash between a checkpoint and its commit does. */
  public String abandonAtSavepoint(String directory) throws Exception {
    String savepoint = cluster.triggerSavepoint(id, directory, false, SavepointFormatType.CANONICAL).get(HANG_SECONDS, TimeUnit.SECONDS);
    cluster.cancelJob(id).get();
    cluster.requestJobResult(id).get(HANG_SECONDS, TimeUnit.SECONDS);
    return savepoint;
  }

  /** What the job failed with says more than the failure of a request to it. */
  public void throwIfEnded() throws Exception {
    if (cluster.getJobStatus(id).get().isGloballyTerminalState()) {
      throw new IllegalStateException("the job has ended", cluster.requestJobResult(id).get().getSerializedThrowable().orElse(null));
    }
  }

  private boolean allTasksRun() throws Exception {
    var graph = cluster.getExecutionGraph(id).get();
    boolean running = graph.getAllExecutionVertices().iterator().hasNext();
    for (var task : graph.getAllExecutionVertices()) {
      running &= task.getExecutionState() == ExecutionState.RUNNING;
    }
    return running;
  }

  private void await(Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(HANG_SECONDS);
    while (!condition.call()) {
      throwIfEnded();
      if (System.nanoTime() > deadline) {
        throw new IllegalStateException("the job hangs");
      }
      Thread.sleep(20);
    }
  }

  private static final class Log {
    final List<Long> keys = new CopyOnWriteArrayList<>();
    volatile long read;
  }

  private static final class LogSource implements SourceFunction<RowData>, CheckpointedFunction {
    private final String logName;
    private transient ListState<Long> state;
    private long offset;
    private volatile boolean cancelled;

    LogSource(String logName) {
      this.logName = logName;
    }

    @Override
    public void run(SourceContext<RowData> output) throws InterruptedException {
      Log log = LOGS.get(logName);
      while (!cancelled) {
        synchronized (output.getCheckpointLock()) {
          for (; offset < log.keys.size(); offset++) {
            output.collect(GenericRowData.of(log.keys.get((int) offset), offset));
          }
          log.read = offset;
        }
        Thread.sleep(20);
      }
    }

    @Override
    public void cancel() {
      cancelled = true;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
      state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("offset", Long.class));
      state.get().forEach(restored -> offset = restored);
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      state.update(List.of(offset));
    }
  }

  private record Loader(String name, HashMap<String, String> properties) implements CatalogLoader {
    @Override
    public Catalog loadCatalog() {
      return CatalogUtil.buildIcebergCatalog(name, properties, new org.apache.hadoop.conf.Configuration());
    }

    @Override
    public CatalogLoader clone() {
      return this;
    }
  }
}
