// Takes one client library through one scenario: node clients.js LIBRARY SCENARIO URL
import assert from 'node:assert/strict';

const [library, scenario, url] = process.argv.slice(2);
const LONG_PIPELINE = 50_000;
const numbers = Array.from({length: LONG_PIPELINE}, (_, index) => index + 1);

// Both libraries report a lost connection as an event, and then reconnect.
const report = error => console.error(`${library}: ${error.message}`);

async function nodeRedis() {
  const {createClient} = await import('redis');
  const client = await createClient({url}).on('error', report).connect();
  return {
    async commands() {
      assert.equal(await client.ping(), 'PONG');
      assert.deepEqual(await client.bf.mAdd('seen', ['a', 'b', 'a']), [true, true, false]);
      assert.equal((await client.bf.info('seen'))['Number of items inserted'], 2);
      assert.equal(await client.cf.add('live', 'a'), true);
      assert.equal(await client.cf.del('live', 'a'), true);
      assert.equal(await client.cf.exists('live', 'a'), false);
      await client.cms.initByDim('hits', 1000, 5);
      assert.deepEqual(await client.cms.incrBy('hits', {item: 'a', incrementBy: 3}), [3]);
      await client.topK.reserve('top', 2);
      await client.topK.add('top', ['a', 'b', 'b']);
      assert.deepEqual(await client.topK.listWithCount('top'),
                       [{item: 'b', count: 2}, {item: 'a', count: 1}]);
      await client.tDigest.create('times');
      await client.tDigest.add('times', [1, 2.5, 4]);
      assert.deepEqual(await client.tDigest.quantile('times', [0.5, 1]), [2.5, 4]);
      assert.equal(await client.pfAdd('users', ['a', 'b']), 1);
      assert.equal(await client.pfCount('users'), 2);
      assert.equal(await client.expire('users', 1000), 1);
      assert.deepEqual((await Array.fromAsync(client.scanIterator({MATCH: 't*'}))).flat().sort(),
                       ['times', 'top']);
      await assert.rejects(client.bf.add('users', 'a'), /WRONGTYPE/);
    },
    async pipeline() {
      await client.cms.initByDim('hits', 1000, 5);
      const pipeline = client.multi();
      numbers.forEach(() => pipeline.cms.incrBy('hits', {item: 'a', incrementBy: 1}));
      assert.deepEqual((await pipeline.execAsPipeline()).flat(), numbers);
    },
    async transaction() {
      assert.deepEqual(await client.multi().bf.add('seen', 'a').pfAdd('users', 'a')
          .bf.exists('seen', 'a').exec(), [true, 1, true]);
      await assert.rejects(client.multi().del('seen').addCommand(['NO.SUCH']).exec(),
                           /unknown command/);
      assert.equal(await client.exists('seen'), 1);
    },
    async restart() {
      assert.equal(await client.bf.add('seen', 'a'), true);
      await askForRestart(client);
      assert.deepEqual(await client.bf.mExists('seen', ['a', 'b']), [true, false]);
    },
    close: () => client.close(),
  };
}

async function ioredis() {
  const {Redis} = await import('ioredis');
  const client = new Redis(url).on('error', report);
  return {
    async commands() {
      assert.equal(await client.ping(), 'PONG');
      assert.deepEqual(await client.call('BF.MADD', 'seen', 'a', 'b', 'a'), [1, 1, 0]);
      assert.equal(await client.call('CF.ADD', 'live', 'a'), 1);
      assert.equal(await client.call('CF.DEL', 'live', 'a'), 1);
      assert.equal(await client.call('CF.EXISTS', 'live', 'a'), 0);
      await client.call('CMS.INITBYDIM', 'hits', 1000, 5);
      assert.deepEqual(await client.call('CMS.INCRBY', 'hits', 'a', 3), [3]);
      await client.call('TOPK.RESERVE', 'top', 2);
      await client.call('TOPK.ADD', 'top', 'a', 'b', 'b');
      assert.deepEqual(await client.call('TOPK.LIST', 'top', 'WITHCOUNT'), ['b', 2, 'a', 1]);
      await client.call('TDIGEST.CREATE', 'times');
      await client.call('TDIGEST.ADD', 'times', 1, 2.5, 4);
      assert.deepEqual(await client.call('TDIGEST.QUANTILE', 'times', 0.5, 1), ['2.5', '4']);
      assert.equal(await client.pfadd('users', 'a', 'b'), 1);
      assert.equal(await client.pfcount('users'), 2);
      assert.equal(await client.expire('users', 1000), 1);
      assert.deepEqual((await client.scanStream({match: 't*'}).toArray()).flat().sort(),
                       ['times', 'top']);
      await assert.rejects(client.call('BF.ADD', 'users', 'a'), /WRONGTYPE/);
    },
    async pipeline() {
      await client.call('CMS.INITBYDIM', 'hits', 1000, 5);
      const pipeline = client.pipeline();
      numbers.forEach(() => pipeline.call('CMS.INCRBY', 'hits', 'a', 1));
      const replies = await pipeline.exec();
      assert.deepEqual(replies.flatMap(([error, reply]) => error ?? reply), numbers);
    },
    async transaction() {
      assert.deepEqual(await client.multi().call('BF.ADD', 'seen', 'a').pfadd('users', 'a')
          .call('BF.EXISTS', 'seen', 'a').exec(), [[null, 1], [null, 1], [null, 1]]);
      await assert.rejects(client.multi().del('seen').call('NO.SUCH').exec(), /EXECABORT/);
      assert.equal(await client.exists('seen'), 1);
    },
    async restart() {
      assert.equal(await client.call('BF.ADD', 'seen', 'a'), 1);
      await askForRestart(client);
      assert.deepEqual(await client.call('BF.MEXISTS', 'seen', 'a', 'b'), [1, 0]);
    },
    close: async () => assert.equal(await client.quit(), 'OK'),
  };
}

// The test restarts the server when it reads this line.
function askForRestart(client) {
  console.log('restart');
  return new Promise(resolve => client.once('ready', resolve));
}

const scenarios = await {redis: nodeRedis, ioredis}[library]();
await scenarios[scenario]();
await scenarios.close();
