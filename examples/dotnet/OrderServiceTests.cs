// NOT RUN: Klamm's checks cannot reach NuGet, so this file has never been compiled. See ../README.md.

using System.Diagnostics;
using System.Net;
using System.Net.Http.Json;
using System.Text.Json.Nodes;
using Confluent.Kafka;
using Xunit;

public sealed class OrderServiceTests : IDisposable
{
    private readonly Process lab;
    private readonly string bootstrap;
    private readonly HttpClient http = new();

    // xUnit makes a new instance, and so a new cluster, for each test.
    public OrderServiceTests()
    {
        var klamm = Environment.GetEnvironmentVariable("KLAMM") ?? "klamm";
        var flags = "lab --port=0 --http=0 --fast-failover --json";
        lab = Process.Start(new ProcessStartInfo(klamm, flags) { RedirectStandardOutput = true })!;
        var ready = JsonNode.Parse(lab.StandardOutput.ReadLine()!)!;
        bootstrap = (string)ready["bootstrap"]!;
        http.BaseAddress = new Uri((string)ready["http"]!);
    }

    [Fact]
    public async Task OrdersSurviveALostReplyAndAKilledLeader()
    {
        await Do("create topic orders");
        // Stands for your application. Unlike Java's, this client is not idempotent unless it is told to be.
        var settings = new ProducerConfig { BootstrapServers = bootstrap, EnableIdempotence = true };
        using var producer = new ProducerBuilder<string, string>(settings).Build();
        Task Place(string order) => producer.ProduceAsync("orders", new() { Key = order, Value = "two coffees" });

        await Do("drop next produce reply");
        await Place("order-1");
        await Do("kill leader orders-0");
        await Place("order-2");

        await ExpectOk(await http.GetAsync("/api/audit?require=no-loss,no-duplicates,in-order"));
    }

    public void Dispose()
    {
        http.Dispose();
        lab.Kill();
        lab.Dispose();
    }

    private async Task Do(string action) => await ExpectOk(await http.PostAsJsonAsync("/api/actions", new { action }));

    private static async Task ExpectOk(HttpResponseMessage reply) =>
        Assert.True(reply.StatusCode == HttpStatusCode.OK, await reply.Content.ReadAsStringAsync());
}
