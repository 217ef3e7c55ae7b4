# What a client asks before it does anything.
- ApiVersions: {}
- ApiVersions: {ClientSoftwareName: "not legal!"}
- DescribeCluster: {}
- DescribeCluster: [{IncludeClusterAuthorizedOperations: true}, {EndpointType: 2}, {EndpointType: 0}]
- DescribeQuorum: {}
- FindCoordinator: {}
- FindCoordinator: {KeyType: 1}
- FindCoordinator: {KeyType: 2}
  versions: 1-5
  varied: false
- Metadata: {Topics: null}
- Metadata: {Topics: [], IncludeClusterAuthorizedOperations: true}
- Metadata: {Topics: [{Name: __consumer_offsets}], IncludeTopicAuthorizedOperations: true}
  varied: false
- UnregisterBroker: {}
# None of these changes a feature.
- UpdateFeatures:
    - {}
    - {MaxVersionLevel: 3}
    - {MaxVersionLevel: -1}
    - {MaxVersionLevel: 1}
    - {Feature: unknown.version}
    - {Feature: metadata.version, MaxVersionLevel: 30}
    - {Feature: metadata.version, MaxVersionLevel: 31}
    - {FeatureUpdates: []}
- UpdateFeatures: [{UpgradeType: 0}, {MaxVersionLevel: 1, UpgradeType: 2, ValidateOnly: true}]
  versions: 1+
