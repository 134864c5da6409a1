package serac.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.Table;

/** Gives a table the files of another as hard links, with their metrics. */
public final class Links {
  private static final int COMMITS_PER_METADATA_FILE = 50;

  private Links() {}

  public static void append(Table table, Table source) throws IOException {
    repeat(table, source, 1);
  }

  /** Each commit adds one manifest, with a new link to every file of the source. */
  public static void repeat(Table table, Table source, int commits) throws IOException {
    List<DataFile> files = files(source);
    var transaction = table.newTransaction();
    for (int commit = 1; commit <= commits; commit++) {
      var append = transaction.newFastAppend();
      for (DataFile file : files) {
        append.appendFile(DataFiles.builder(table.spec()).copy(file).withPath(link(table, file)).build());
      }
      append.commit();
      if (commit % COMMITS_PER_METADATA_FILE == 0 || commit == commits) {
        transaction.commitTransaction();
        transaction = table.newTransaction();
      }
    }
  }

  /** Spark writes no equality deletes, but a data file of the key's columns has the same bytes as one. */
  public static void deleteByEquality(Table table, Table keys) throws IOException {
    int[] key = keys.schema().columns().stream().mapToInt(column -> column.fieldId()).toArray();
    var delta = table.newRowDelta();
    for (DataFile file : files(keys)) {
      var metrics = new Metrics(file.recordCount(), file.columnSizes(), file.valueCounts(),
          file.nullValueCounts(), file.nanValueCounts(), file.lowerBounds(), file.upperBounds());
      delta.addDeletes(FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(key).withPath(link(table, file))
          .withPartition(file.partition()).withFileSizeInBytes(file.fileSizeInBytes()).withMetrics(metrics).build());
    }
    delta.commit();
  }

  private static List<DataFile> files(Table table) throws IOException {
    List<DataFile> files = new ArrayList<>();
    try (var tasks = table.newScan().includeColumnStats().planFiles()) {
      tasks.forEach(task -> files.add(task.file()));
    }
    files.sort(Comparator.comparing(DataFile::dataSequenceNumber).thenComparing(DataFile::location));
    return files;
  }

  private static String link(Table table, DataFile file) throws IOException {
    String name = "00000-0-" + UUID.randomUUID() + "-0-00001.parquet";
    String location = table.spec().isPartitioned()
        ? table.locationProvider().newDataLocation(table.spec(), file.partition(), name)
        : table.locationProvider().newDataLocation(name);
    Files.createDirectories(path(location).getParent());
    Files.createLink(path(location), path(file.location()));
    return location;
  }

  private static Path path(String location) {
    return Path.of(location.substring("file:".length()));
  }
}
