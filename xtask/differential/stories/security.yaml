# A listener that asks for no login, on a node with no authorizer.
- SaslHandshake: {}
- SaslAuthenticate: {}
- CreateAcls: {}
  varied: false
- DescribeAcls: {}
  varied: false
- DeleteAcls: {}
  varied: false
