package calve.oracle;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The oracle's command line. */
public final class Main {
  private static final String USAGE =
      """
      usage: generate FOLDER SEED COUNT   write COUNT random tables, each with its cases.json
             encrypt FOLDER SEED COUNT    the same, but encrypted
             play FOLDER SEED INDEX       write one, a commit for each line of input, and end.json
             answer TASK_FILE...          parse and read task lines, into TASK_FILE.answers\
      """;

  private Main() {}

  public static void main(String[] args) {
    if (args.length == 4 && List.of("generate", "encrypt").contains(args[0])) {
      Path folder = Path.of(args[1]).toAbsolutePath();
      long seed = Long.parseLong(args[2]);
      // One at a time: Java's Avro writer has one buffer for the variants of all threads.
      IntStream.range(0, Integer.parseInt(args[3]))
          .mapToObj(args[0].equals("encrypt") ? Profile::encrypted : Profile::of)
          .forEach(profile -> generate(folder, seed, profile));
    } else if (args.length == 4 && args[0].equals("play")) {
      Path folder = Path.of(args[1]).toAbsolutePath();
      LiveHistory.play(folder, Long.parseLong(args[2]), Integer.parseInt(args[3]));
    } else if (args.length > 1 && args[0].equals("answer")) {
      Arrays.stream(args).skip(1).parallel().map(Path::of).forEach(TaskAnswers::write);
    } else {
      System.err.println(USAGE);
      System.exit(2);
    }
  }

  private static void generate(Path parent, long seed, Profile profile) {
    int index = profile.index();
    Path folder = parent.resolve("t%02d".formatted(index));
    try {
      Dice dice = new Dice(seed, index);
      History history = new History(folder, profile, dice);
      history.play();
      Views views = new Views(history.table(), history.model());
      ObjectNode description = Json.object();
      description.set("features", Json.tree(history.features()));
      Cases cases = new Cases(views, history.values(), dice);
      description.set("cases", cases.generate());
      description.set("task_sets", new TaskSets(views, history.values(), dice).write(folder));
      description.set("changes", new ChangeCases(views, cases, history.values(), dice).generate());
      Json.write(folder.resolve("cases.json"), description);
    } catch (RuntimeException e) {
      throw new IllegalStateException("cannot generate " + folder + " from seed " + seed, e);
    }
  }
}
