package serac.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;

/** The history of a stream: appends of one small file each, and now and then a rewrite of those into one. */
public final class History {
  /** Few enough metadata files that the metadata log names them all. Spark's expiry would leave any others. */
  private static final int METADATA_FILES = 80;

  private History() {}

  public static void write(Table table, int snapshots, int rewriteEvery, int rowsPerAppend) throws IOException {
    List<DataFile> small = new ArrayList<>();
    long rows = 0;
    Transaction transaction = table.newTransaction();
    for (int snapshot = 1; snapshot <= snapshots; snapshot++) {
      if (snapshot % rewriteEvery == 0) {
        var rewrite = transaction.newRewrite().validateFromSnapshot(transaction.table().currentSnapshot().snapshotId());
        small.forEach(rewrite::deleteFile);
        rewrite.addFile(file(table, rows - (long) small.size() * rowsPerAppend, rows)).commit();
        small.clear();
      } else {
        DataFile file = file(table, rows, rows + rowsPerAppend);
        transaction.newAppend().appendFile(file).commit();
        small.add(file);
        rows += rowsPerAppend;
      }
      if (snapshot % ((snapshots + METADATA_FILES - 1) / METADATA_FILES) == 0 || snapshot == snapshots) {
        transaction.commitTransaction();
        transaction = table.newTransaction();
      }
    }
  }

  private static DataFile file(Table table, long firstId, long endId) throws IOException {
    var output = table.io().newOutputFile(table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet"));
    var writer = new GenericFileWriterFactory.Builder(table).build().newDataWriter(table.encryption().encrypt(output), table.spec(), null);
    try (writer) {
      for (long id = firstId; id < endId; id++) {
        writer.write(GenericRecord.create(table.schema()).copy(Map.of("id", id, "note", "event " + id)));
      }
    }
    return writer.toDataFile();
  }
}
