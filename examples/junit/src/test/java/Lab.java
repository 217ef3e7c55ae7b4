import static org.junit.jupiter.api.Assertions.assertEquals;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.regex.Pattern;

/** A Klamm lab on free ports, driven through its HTTP API. */
final class Lab implements AutoCloseable {
    final String bootstrap;
    private final String api;
    private final Process process;
    private final HttpClient http = HttpClient.newHttpClient();

    Lab() throws Exception {
        var klamm = System.getenv().getOrDefault("KLAMM", "klamm");
        process = new ProcessBuilder(klamm, "lab", "--port=0", "--http=0", "--fast-failover", "--json")
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
        var ready = String.valueOf(process.inputReader().readLine());
        bootstrap = field(ready, "bootstrap");
        api = field(ready, "http") + "/api";
    }

    /** Returns once the action has taken effect. */
    void act(String action) throws Exception {
        var body = BodyPublishers.ofString("{\"action\": \"" + action + "\"}");
        var request = HttpRequest.newBuilder(URI.create(api + "/actions")).header("Content-Type", "application/json");
        var reply = http.send(request.POST(body).build(), BodyHandlers.ofString());
        assertEquals(200, reply.statusCode(), reply.body());
    }

    /** The status is 200 if the requirements are met, 409 if one is broken, and 422 if the audit cannot tell. */
    HttpResponse<String> audit(String requirements) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(api + "/audit?require=" + requirements));
        return http.send(request.build(), BodyHandlers.ofString());
    }

    @Override
    public void close() {
        process.destroy();
    }

    private static String field(String json, String name) {
        var matches = Pattern.compile("\"" + name + "\":\"([^\"]*)\"").matcher(json).results();
        return matches.findFirst().orElseThrow(() -> new IllegalStateException("the lab did not start")).group(1);
    }
}
