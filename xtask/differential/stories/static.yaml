# A static member of a classic group comes back, and fences its former self.
- CreateTopics: {}
  varied: false
- {JoinGroup: &static {GroupInstanceId: one}, versions: 5+}
- SyncGroup: *static
- Heartbeat: *static
- {JoinGroup: *static, as: b, versions: 5+}
- {SyncGroup: *static, as: b}
- Heartbeat: *static
- OffsetCommit: *static
- SyncGroup: *static
- JoinGroup: *static
- InitProducerId: {}
- {TxnOffsetCommit: {MemberId: $member, GenerationId: $generation, GroupInstanceId: one}, versions: 5}
- {TxnOffsetCommit: {MemberId: $b.member, GenerationId: $b.generation, GroupInstanceId: one}, versions: 5}
- DescribeGroups: {}
- {LeaveGroup: [{GroupInstanceId: one}, {GroupInstanceId: two}], versions: 3+}
- {LeaveGroup: {Members: [{MemberId: "", GroupInstanceId: one}]}, versions: 3+}
- DescribeGroups: {}
